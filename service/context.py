"""What a view can reach: the application's shared parts, and who is calling."""

from dataclasses import dataclass
from typing import cast

from flask import current_app, g
from sqlalchemy import Table

from cardiorules.store import Store, records


@dataclass(frozen=True)
class Caller:
    tenant: str
    scope: str
    identity: str
    """A key's id or a token's issuer."""
    name: str


def store() -> Store:
    return cast(Store, current_app.extensions["store"])


def caller() -> Caller:
    return cast(Caller, g.caller)


def own(table: Table, record_id: str, field: str = "id") -> records.Record:
    return records.find(store(), table, caller().tenant, record_id, field)
