"""The bodies of CDS Hooks requests and answers.

A schema's docstring would become its description in the OpenAPI contract, so the public ones have none.
"""

from marshmallow import EXCLUDE, Schema, fields, validate

from cardiorules.study.fields import about
from cardiorules_service.schemas.common import LABEL, many, mapping, one, text


class _Lenient(Schema):
    """A schema that ignores unknown fields, since clients add fields of their own."""

    class Meta:
        unknown = EXCLUDE


class HookContextSchema(_Lenient):
    userId = fields.String(validate=LABEL)
    patientId = fields.String(required=True)


class HookCallSchema(_Lenient):
    hook = fields.String(required=True, validate=validate.OneOf(["patient-view"]))
    hookInstance = fields.String(required=True, validate=LABEL)
    context = fields.Nested(HookContextSchema, required=True)
    # These two are checked only when something must be fetched: a fault in them is no reason to withhold a card.
    fhirServer = fields.Raw(allow_none=True, **about("The base URL of the EHR's FHIR server."))
    fhirAuthorization = fields.Raw(allow_none=True, **about("An object with the `access_token` for that server."))
    prefetch = fields.Dict(
        load_default=dict,
        allow_none=True,
        metadata={
            "description": "Any of the keys that discovery lists; null where there is no data.",
            "additionalProperties": True,
        },
    )


class FeedbackItemSchema(_Lenient):
    card = fields.String(required=True, validate=LABEL, **about("The card's `uuid`."))
    outcome = fields.String(required=True, validate=validate.OneOf(["accepted", "overridden"]))
    outcomeTimestamp = fields.DateTime(required=True)
    overrideReason = fields.Raw(
        allow_none=True, **about("Its `reason` is counted if it is one of the card's. Nothing else of it is kept.")
    )


class FeedbackSchema(_Lenient):
    feedback = fields.List(fields.Nested(FeedbackItemSchema), required=True, validate=validate.Length(1, 1000))


class CdsServiceSchema(Schema):
    hook = text()
    id = text()
    title = text()
    description = text()
    prefetch = mapping("Key to FHIR query.")
    usageRequirements = text()


class DiscoverySchema(Schema):
    services = many(CdsServiceSchema)


class CodingSchema(Schema):
    system = text()
    code = text()
    display = text()


class CardSourceSchema(Schema):
    label = text()
    topic = one(CodingSchema, "Its code is the service's id.")


class CardSchema(Schema):
    uuid = text()
    summary = text("Plain text, under 140 characters.")
    detail = text("Markdown, in which all text from data is escaped.")
    indicator = text(choices=["info", "warning"])
    source = one(CardSourceSchema)
    overrideReasons = many(CodingSchema)


class CardsSchema(Schema):
    cards = many(CardSchema)
