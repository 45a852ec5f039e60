"""What a view can reach: the application's shared parts, and who is calling."""

from dataclasses import dataclass
from typing import cast

import httpx
from flask import current_app, g
from sqlalchemy import Table

from cardiorules.backend import records
from cardiorules.backend.store import Store
from cardiorules.clinical.terminology.lookup import Terminology
from cardiorules.clinical.terminology.site import load_terminology


@dataclass(frozen=True)
class Caller:
    """Whoever sent a request.

    Attributes:
        tenant: The tenant whose records the caller reaches.
        scope: What the caller may do; one of `keys.SCOPES`.
        identity: A key's id or a token's issuer, for the audit trail.
        name: A name for people to read.
        fhir_servers: The base URLs from which the rest of this caller's charts may be fetched.
    """

    tenant: str
    scope: str
    identity: str
    name: str
    fhir_servers: tuple[httpx.URL, ...] = ()


def store() -> Store:
    """Return the store of the application that is answering."""
    return cast(Store, current_app.extensions["store"])


def site_codes() -> Terminology:
    """Return the clinical codes that this service knows, with the site's additions."""
    return load_terminology(store().settings.fhir_codes)


def caller() -> Caller:
    """Return whoever sent the current request."""
    return cast(Caller, g.caller)


def find_record(sql_table: Table, record_id: str, field: str = "id") -> records.Row:
    """Find one of the calling tenant's records.

    Args:
        sql_table: The kind of record.
        record_id: The id, as the caller sent it.
        field: The part of the request that held the id, for the error.

    Raises:
        NotFoundError: The tenant has no such record.
    """
    return records.find(store(), sql_table, caller().tenant, record_id, field)
