"""Rule sets as they serve patients: who may reach one, and matching under a publication's population."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cardiorules.backend import publications, schema
from cardiorules.backend.records import ConflictError, NotFoundError, Row
from cardiorules.backend.rulesets import summary_of
from cardiorules.predict.matching.answers import Answer
from cardiorules.predict.matching.matcher import Matcher
from cardiorules.predict.matching.population import resolve_population
from cardiorules.results.records import to_brief_records
from cardiorules.results.summary import Summary
from cardiorules.results.tallies import did_not_hold
from cardiorules.rules.table import STAGES, RuleTable
from cardiorules_service import audit
from cardiorules_service.context import caller, find_record, store
from cardiorules_service.ruleset_cache import best_rules, count_at_most, part_of, remembered


def readable_ruleset(ruleset_id: str) -> tuple[Row, Row | None]:
    """The caller's rule set, and for an EHR's credentials the publication that lets them reach it."""
    ruleset = find_record(schema.rulesets, ruleset_id)
    if caller().scope != "ehr":
        return ruleset, None
    for publication in publications.all_running(store(), caller().tenant):
        if publication.live and publication.live.ruleset_id == ruleset.id:
            return ruleset, publication.live
    raise NotFoundError("id", "There is no such ruleset. It may have been deleted.")


def running_versions(name: str) -> publications.Running:
    """The running versions of the caller's publication of this name."""
    return publications.running(store(), caller().tenant, name)


def current_publication(name: str) -> tuple[Row, Row]:
    """The version in force of the caller's publication of this name, and its rule set.

    Raises:
        ConflictError: It is silent, and the caller is an EHR, which would read an empty answer as "no rule fits".
    """
    version = running_versions(name).in_force
    if version.mode == publications.SILENT and caller().scope == "ehr":
        raise ConflictError("name", "This publication runs silently, so it gives no rules until it is turned live.")
    return version, ruleset_of(version)


def ruleset_of(version: Row) -> Row:
    """The rule set of a `version` of one of the caller's publications."""
    return remembered((version.ruleset_id,), lambda: (find_record(schema.rulesets, version.ruleset_id), 0))


def failed_findings(ruleset: Row) -> list[int]:
    """The positions of the rule set's findings that did not hold, on its held-out rows or with `from_ruleset`."""
    summary = summary_of(ruleset)
    # Rules are stored best first, so the findings are a prefix.
    findings = to_brief_records(best_rules(ruleset, finding_count(summary)))
    return [position for position, rule in enumerate(findings) if did_not_hold(rule, summary["spec"]["alpha"])]


def finding_count(summary: Summary) -> int:
    """How many of a rule set's rules are findings, whether or not they held. With `from_ruleset`, all are."""
    funnel = summary["funnel"]
    return funnel["tested"] if "replication" in summary else funnel["shortlist"] or 0


def is_validated(summary: Summary) -> bool:
    """Whether a rule set's findings were tested on patients who had no part in choosing them."""
    if "replication" in summary:
        return summary["replication"]["in_new_patients"]
    return bool(summary["spec"]["holdout"] > 0)


def _without_failed(ruleset: Row, rule_table: RuleTable) -> RuleTable:
    """The rules but the findings that did not hold, which an EHR would take by their stage for validated ones."""
    failed = failed_findings(ruleset)
    if not failed:
        return rule_table
    return rule_table.take(np.setdiff1d(np.arange(len(rule_table)), failed))


def last_stage(ruleset: Row) -> str:
    """The last stage that a rule set's job ran, whose rules are matched by default."""
    funnel = summary_of(ruleset)["funnel"]
    return [name for name in STAGES if funnel.get(name) is not None][-1]


def matcher_of(ruleset: Row, stage: str | None, is_published: bool) -> Matcher:
    """The matcher for the rules that reached a stage.

    Args:
        ruleset: The rule set.
        stage: The least stage of the rules to match. By default, the last that the job ran.
        is_published: Whether it answers under a publication, which leaves out the findings that did not hold.
    """
    chosen = stage or last_stage(ruleset)

    def load() -> tuple[Matcher, int]:
        predictor = part_of(ruleset, "classifier") or part_of(ruleset, "scorer")
        tree_view = part_of(ruleset, "tree")
        if predictor is None and tree_view is not None:
            predictor = tree_view.tree
        vocabulary = part_of(ruleset, "vocabulary")
        rule_table = best_rules(ruleset, count_at_most(ruleset, chosen))
        if is_published:
            rule_table = _without_failed(ruleset, rule_table)
        matcher = Matcher(rule_table, STAGES.index(chosen), vocabulary, predictor, to_brief_records)
        return matcher, matcher.rule_table.nbytes

    return remembered(
        (ruleset.id, ruleset.rare_values, "published matcher" if is_published else "matcher", chosen), load
    )


def match(ruleset: Row, publication: Row | None, records: Sequence[Any], stage: str | None, limit: int) -> list[Answer]:
    """Match records against a rule set, and note in the audit which one answered.

    Args:
        ruleset: The rule set.
        publication: The publication whose population applies, if any.
        records: The patients, as the caller sent them.
        stage: The least stage of the rules to match.
        limit: The most rules listed for one record.
    """
    matcher = matcher_of(ruleset, stage, is_published=publication is not None)
    audit.note(ruleset_id=ruleset.id)
    if publication is None:
        return matcher.match(records, limit)
    audit.note(publication=publication.name, version=publication.version)
    population = resolve_population(publication.description["population"]["conditions"], matcher.vocabulary)
    return matcher.match(records, limit, population)
