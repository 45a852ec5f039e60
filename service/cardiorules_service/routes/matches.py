"""The routes that say which rules fit a patient."""

from flask import Response

from cardiorules.backend.records import Row
from cardiorules.runtime.values import Json
from cardiorules_service import audit
from cardiorules_service.answers import whole_list_in_pieces
from cardiorules_service.load.admission import heavy, take_turn
from cardiorules_service.published import current_publication, last_stage, match, readable_ruleset
from cardiorules_service.routing import EHR, Routes
from cardiorules_service.ruleset_cache import FEW_RULES, count_at_most
from cardiorules_service.schemas.common import list_of
from cardiorules_service.schemas.patients import MatchRequestSchema, MatchSchema

routes = Routes("matches", "Which rules fit a patient. These calls never wait for the mining queue.")

_MOST_TRIVIAL_RECORDS = 10
_MOST_LIGHT_RECORDS = 200
_MOST_LIGHT_LISTED = 2000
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
    _weigh(ruleset, publication, body)
    return whole_list_in_pieces(match(ruleset, publication, body["records"], body["stage"], body["limit"]))


def _weigh(ruleset: Row, publication: Row | None, body: Json) -> None:
    """Make a call wait in proportion to its size. One patient against what a publication serves never waits."""
    record_count = len(body["records"])
    stage = body["stage"] or last_stage(ruleset)
    if publication and record_count == 1 and stage == last_stage(ruleset):
        return
    rule_count = count_at_most(ruleset, stage)
    most_listed = record_count * min(body["limit"], rule_count)
    if rule_count > FEW_RULES or record_count > _MOST_LIGHT_RECORDS or most_listed > _MOST_LIGHT_LISTED:
        heavy()
    if record_count > _MOST_TRIVIAL_RECORDS:
        take_turn()
