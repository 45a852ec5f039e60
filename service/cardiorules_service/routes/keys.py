from typing import Any

from flask import Response, current_app

from cardiorules.backend import keys, schema
from cardiorules.backend.records import Row, moment
from cardiorules_service.answers import answer, nothing, page_of_records
from cardiorules_service.context import caller, own, store
from cardiorules_service.routing import ADMIN, Routes
from cardiorules_service.schemas.common import PageQuerySchema, list_of
from cardiorules_service.schemas.keys import AuditRecordSchema, KeyRequestSchema, KeySchema

routes = Routes("access", "The tenant's keys, and the record of calls about patients.")


@routes.operation(
    "POST /v1/keys", ADMIN, KeySchema, 201, body=KeyRequestSchema, example={"name": "ward EHR", "scope": "ehr"}
)
def create_key(body: dict[str, Any]) -> Response:
    """Make a key for your tenant. It is shown only in this answer."""
    key, secret = keys.create(store(), caller().tenant, body["scope"], body["name"], body["expires_in_days"])
    return answer(keys.describe(key) | {"key": secret}, 201)


@routes.operation("GET /v1/keys", ADMIN, list_of(KeySchema), query=PageQuerySchema)
def list_keys(query: dict[str, Any]) -> Response:
    """List your tenant's keys."""
    return page_of_records(schema.keys, query, keys.describe)


@routes.operation("DELETE /v1/keys/<key_id>", ADMIN, status=204)
def revoke_key(key_id: str) -> Response:
    """Revoke a key. Every replica refuses it within a second."""
    keys.revoke(store(), own(schema.keys, key_id).id)
    current_app.extensions["gate"].forget_keys()
    return nothing()


@routes.operation("GET /v1/audit", ADMIN, list_of(AuditRecordSchema), query=PageQuerySchema)
def list_audit_records(query: dict[str, Any]) -> Response:
    """List calls about single patients and changes to publications, newest first."""
    current_app.extensions["audit"].write()
    return page_of_records(schema.audit, query, _describe_call)


def _describe_call(record: Row) -> dict[str, Any]:
    facts = {name: getattr(record, name) for name in ("caller", "action", "status", "details")}
    return {"id": record.id, "at": moment(record.created_at), **facts}
