"""What a view can reach: the application's shared parts, and who is calling."""

from dataclasses import dataclass
from typing import cast

from flask import current_app, g
from sqlalchemy import Table

from cardiorules.backend import records
from cardiorules.backend.store import Store
from cardiorules.clinical.fhir.codes import CodeLists, code_lists


@dataclass(frozen=True)
class Caller:
    tenant: str
    scope: str
    identity: str
    """A key's id or a token's issuer."""
    name: str


def store() -> Store:
    return cast(Store, current_app.extensions["store"])


def site_codes() -> CodeLists:
    """The clinical codes that this service knows, with the site's additions."""
    return code_lists(store().settings.fhir_codes)


def caller() -> Caller:
    return cast(Caller, g.caller)


def own(table: Table, record_id: str, field: str = "id") -> records.Row:
    return records.find(store(), table, caller().tenant, record_id, field)
