"""The routes that say which rules fit a patient."""

from flask import Response

from cardiorules.backend.records import Row
from cardiorules.runtime.values import Json
from cardiorules_service import audit
from cardiorules_service.answers import whole_list
from cardiorules_service.published import current_publication, match, readable_ruleset
from cardiorules_service.routing import EHR, Routes
from cardiorules_service.schemas.common import list_of
from cardiorules_service.schemas.patients import MatchRequestSchema, MatchSchema

routes = Routes("matches", "Which rules fit a patient. These calls never wait for the mining queue.")

_MATCHES = list_of(MatchSchema)
_EXAMPLE = {"records": [{"age": 61, "sex": "male", "sbp": 152, "hdl": {"value": 1.0, "unit": "mmol/L"}}]}


@routes.operation(
    "POST /v1/rulesets/<ruleset_id>/matches", EHR, _MATCHES, body=MatchRequestSchema, example=_EXAMPLE, audited=True
)
def match_records(ruleset_id: str, body: Json) -> Response:
    """Match records against a rule set.

    A missing, unseen or impossible value leaves a rule undecided; it is never read as "no". An EHR's credentials
    reach only a published rule set, and its population then applies.
    """
    ruleset, publication = readable_ruleset(ruleset_id)
    return _matches(ruleset, publication, body)


@routes.operation(
    "POST /v1/publications/<name>/matches", EHR, _MATCHES, body=MatchRequestSchema, example=_EXAMPLE, audited=True
)
def match_published(name: str, body: Json) -> Response:
    """Match records against a publication's current version. Only patients known to be in its population get rules."""
    publication, ruleset = current_publication(name)
    return _matches(ruleset, publication, body)


def _matches(ruleset: Row, publication: Row | None, body: Json) -> Response:
    audit.note(patients=len(body["records"]))
    return whole_list(match(ruleset, publication, body["records"], body["stage"], body["limit"]))
