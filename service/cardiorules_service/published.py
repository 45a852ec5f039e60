"""Rule sets as they serve patients: who may reach one, and matching under a publication's population."""

from collections.abc import Sequence
from typing import Any

from cardiorules.backend import publications, schema
from cardiorules.backend.records import NotFoundError, Row
from cardiorules.predict.matching.matcher import Matcher
from cardiorules.predict.matching.population import resolve_population
from cardiorules.results.records import to_brief_records
from cardiorules.rules.table import STAGES
from cardiorules_service import audit
from cardiorules_service.context import caller, own, store
from cardiorules_service.ruleset_cache import part_of, remembered, rules_of


def readable_ruleset(ruleset_id: str) -> tuple[Row, Row | None]:
    """The rule set, and for an EHR's credentials the publication that lets them reach it."""
    ruleset = own(schema.rulesets, ruleset_id)
    if caller().scope != "ehr":
        return ruleset, None
    for publication in publications.current(store(), caller().tenant, ruleset_id=ruleset.id):
        return ruleset, publication
    raise NotFoundError("id", "There is no such ruleset. It may have been deleted.")


def current_publication(name: str) -> tuple[Row, Row]:
    for publication in publications.current(store(), caller().tenant, name=name) if name.isprintable() else ():
        ruleset = remembered((publication.ruleset_id,), lambda: (own(schema.rulesets, publication.ruleset_id), 0))  # noqa: B023
        return publication, ruleset
    raise NotFoundError("name", "There is no such publication.")


def matcher_of(ruleset: Row, stage: str | None) -> Matcher:
    summary = ruleset.description["summary"]
    chosen = stage or [name for name in STAGES if summary["funnel"][name] is not None][-1]

    def load() -> tuple[Matcher, int]:
        tree = part_of(ruleset, "tree")
        predictor = part_of(ruleset, "classifier") or (tree and tree.tree)
        matcher = Matcher(
            rules_of(ruleset), STAGES.index(chosen), part_of(ruleset, "vocabulary"), predictor, to_brief_records
        )
        return matcher, matcher.rule_table.nbytes

    return remembered((ruleset.id, "matcher", chosen), load)


def match(
    ruleset: Row, publication: Row | None, records: Sequence[Any], stage: str | None, limit: int
) -> list[dict[str, Any]]:
    matcher, population = matcher_of(ruleset, stage), None
    audit.note(ruleset_id=ruleset.id)
    if publication:
        audit.note(publication=publication.name, version=publication.version)
        population = resolve_population(publication.description["population"]["conditions"], matcher.vocabulary)
    return matcher.match(records, limit, population)
