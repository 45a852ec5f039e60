"""The routes for a tenant's keys and its audit trail."""

from flask import Response, current_app

from cardiorules.backend import keys, schema
from cardiorules.backend.deletion import with_room
from cardiorules.backend.records import Row, iso_time
from cardiorules.runtime.values import Json
from cardiorules_service.answers import answer, no_content, page_of_records
from cardiorules_service.context import caller, find_record, store
from cardiorules_service.routing import ADMIN, Routes
from cardiorules_service.schemas.common import PageQuerySchema, list_of
from cardiorules_service.schemas.keys import AuditRecordSchema, KeyRequestSchema, KeySchema

routes = Routes("access", "The tenant's keys, and the record of calls about patients.")


@routes.operation(
    "POST /v1/keys", ADMIN, KeySchema, 201, body=KeyRequestSchema, example={"name": "ward EHR", "scope": "ehr"}
)
def create_key(body: Json) -> Response:
    """Make a key for your tenant. It is shown only in this answer."""
    key, secret = keys.create(store(), caller().tenant, body["scope"], body["name"], body["expires_in_days"])
    return answer(keys.describe(key) | {"key": secret}, 201)


@routes.operation("GET /v1/keys", ADMIN, list_of(KeySchema), query=PageQuerySchema)
def list_keys(query: Json) -> Response:
    """List your tenant's keys."""
    return page_of_records(schema.keys, query, keys.describe)


@routes.operation("DELETE /v1/keys/<key_id>", ADMIN, status=204)
def revoke_key(key_id: str) -> Response:
    """Revoke a key. Every replica refuses it within a second."""
    key = find_record(schema.keys, key_id)
    with_room(store(), lambda: keys.revoke(store(), key.id))
    current_app.extensions["gate"].forget_keys()
    return no_content()


@routes.operation("GET /v1/audit", ADMIN, list_of(AuditRecordSchema), query=PageQuerySchema)
def list_audit_records(query: Json) -> Response:
    """List calls about single patients and changes to publications, newest first."""
    return page_of_records(schema.audit, query, _describe_call)


def _describe_call(record: Row) -> Json:
    return {
        "id": record.id,
        "at": iso_time(record.created_at),
        "caller": record.caller,
        "action": record.action,
        "status": record.status,
        "details": record.details,
    }
