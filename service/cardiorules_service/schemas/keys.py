"""The schemas of API keys and audit records."""

from marshmallow import Schema, fields, validate

from cardiorules.backend.keys import SCOPES
from cardiorules.study.fields import Number, about
from cardiorules_service.schemas.common import LABEL, count, mapping, moment, text


class KeyRequestSchema(Schema):
    name = fields.String(required=True, validate=LABEL, **about("Whose key it is; audit records point to it."))
    scope = fields.String(required=True, validate=validate.OneOf(SCOPES))
    expires_in_days = Number(load_default=None, validate=validate.Range(0, 36500))


class KeySchema(Schema):
    id = text()
    tenant = text()
    name = text()
    scope = text(choices=SCOPES)
    created_at = moment()
    expires_at = moment(nullable=True)
    revoked_at = moment(nullable=True)
    key = fields.String(**about("Shown once, when the key is made."))


class AuditRecordSchema(Schema):
    id = text()
    at = moment()
    caller = text("`key:` and a key's id, or `issuer:` and a token's issuer.")
    action = text()
    status = count()
    details = mapping("The request id, and where they apply the publication, its version, the rule set and the user.")
