"""Rule sets as they serve patients: who may reach one, and matching under a publication's population."""

from collections.abc import Sequence
from typing import Any

from cardiorules.matching.matcher import Matcher
from cardiorules.matching.population import resolve_population
from cardiorules.matching.vocabulary import Vocabulary
from cardiorules.rules.table import STAGES
from cardiorules.ruleset import TREE_FILE, VOCABULARY_FILE
from cardiorules.store import publications, schema
from cardiorules.store.records import NotFoundError, Record
from service import audit
from service.context import caller, own, store
from service.loaded import read_file, remembered, rules_of, tree_of


def readable_ruleset(ruleset_id: str) -> tuple[Record, Record | None]:
    """The rule set, and for an EHR's credentials the publication that lets them reach it."""
    ruleset = own(schema.rulesets, ruleset_id)
    if caller().scope != "ehr":
        return ruleset, None
    for publication in publications.current(store(), caller().tenant, ruleset_id=ruleset.id):
        return ruleset, publication
    raise NotFoundError("id", "There is no such ruleset. It may have been deleted.")


def current_publication(name: str) -> tuple[Record, Record]:
    for publication in publications.current(store(), caller().tenant, name=name) if name.isprintable() else ():
        ruleset = remembered((publication.ruleset_id,), lambda: (own(schema.rulesets, publication.ruleset_id), 0))  # noqa: B023
        return publication, ruleset
    raise NotFoundError("name", "There is no such publication.")


def matcher_of(ruleset: Record, stage: str | None) -> Matcher:
    summary = ruleset.description["summary"]
    chosen = stage or [name for name in STAGES if summary["funnel"][name] is not None][-1]

    def load() -> tuple[Matcher, int]:
        tree = tree_of(ruleset, TREE_FILE).tree if TREE_FILE in ruleset.description["files"] else None
        vocabulary = Vocabulary.from_bytes(read_file(ruleset, VOCABULARY_FILE))
        matcher = Matcher(rules_of(ruleset), STAGES.index(chosen), vocabulary, tree)
        return matcher, matcher.table.nbytes

    return remembered((ruleset.id, "matcher", chosen), load)


def match(
    ruleset: Record, publication: Record | None, records: Sequence[Any], stage: str | None, limit: int
) -> list[dict[str, Any]]:
    matcher, population = matcher_of(ruleset, stage), None
    audit.note(ruleset_id=ruleset.id)
    if publication:
        audit.note(publication=publication.name, version=publication.version)
        population = resolve_population(publication.description["population"]["conditions"], matcher.vocabulary)
    return matcher.match(records, limit, population)
