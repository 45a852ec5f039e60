"""The report's page: choosing the rules to show, gathering the sections, and rendering them."""

import base64
import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from cardiorules.predict.matching.vocabulary import Vocabulary
from cardiorules.results.overview.overview import Overview
from cardiorules.results.records import to_records
from cardiorules.results.report import cohort, findings, prediction, replication, technical
from cardiorules.results.report.parts import Section
from cardiorules.results.report.tree import shown_tree
from cardiorules.results.wording import notices, trust
from cardiorules.results.wording.methods import methods
from cardiorules.results.wording.rules import without_mirrors
from cardiorules.results.wording.study import Study
from cardiorules.results.words import Words
from cardiorules.rules.table import RuleTable
from cardiorules.rules.tree_view import TreeView
from cardiorules.runtime.values import Json

MOST_FINDINGS = 30
MOST_FURTHER_RULES = 30
RULES_NEEDED = MOST_FINDINGS + MOST_FURTHER_RULES
_MOST_NOTES = 20

_SCRIPT = files(__package__).joinpath("sort.js").read_text()
_SCRIPT_HASH = base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()
"""The page's content security policy lets only the script with this hash run."""

_templates = Environment(
    loader=PackageLoader("cardiorules.results", "report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {
    "around_code": re.compile("`([^`]*)`").split,
    "with_p_on_one_line": partial(re.compile(r"\bp ([<=>]) ").sub, "p\N{NO-BREAK SPACE}\\1\N{NO-BREAK SPACE}"),
    "in_short_pieces": re.compile(r"\S{8}(?=\S{6})|\S+\s*|\s+").findall,
}


def render_report(
    summary: Mapping[str, Any],
    rule_table: RuleTable,
    vocabulary: Vocabulary,
    tree: TreeView | None,
    overview: Overview | None,
) -> str:
    """A rule set as one HTML page that loads nothing else.

    Args:
        summary: Its summary, with or without the ids that the service adds.
        rule_table: Its rules, best first. The first `RULES_NEEDED` are enough.
        vocabulary: The columns that it was mined on.
        tree: Its C4.5 tree, if it has one.
        overview: Its baseline table and calibration, if it has them.
    """
    words = Words(summary, _knowing_the_levels(vocabulary, overview))
    study = Study(words.on_summary())
    leading, further, available = _rules_to_show(rule_table, study, words)
    shown = leading
    if not study.has_outcome and not study.is_given:
        shown = without_mirrors(leading)
        further = without_mirrors([*shown, *further])[len(shown) :]
    entries = [findings.entry_of(rule, study) for rule in shown]
    retested = replication.in_order_of(shown, study)
    entries += [replication.entry_of(finding, study, words) for _, finding in retested if not finding["new"]]
    calibrations = {one["of"]: one for one in overview.calibration} if overview else {}
    notes = notices.in_order(summary["warnings"])

    results = [
        replication.replication_section(retested, study, words),
        overview and cohort.baseline_section(overview.baseline, study, words),
        findings.table_section(shown, study),
        findings.curves_section(shown, study),
        findings.strata_section(shown, study, words),
        prediction.score_section(shown, calibrations.get("score"), study),
        prediction.points_section(calibrations.get("points"), study, words),
    ]
    details = [
        technical.search_section(further, available, study),
        technical.names_section(_columns_named([*shown, *further], study, overview), words),
    ]
    return _templates.get_template("page.html").render(
        study=study,
        warnings=notices.for_the_reader(notes),
        overall=trust.overall(study, leading),
        entries=entries,
        listed=trust.what_is_listed(study, len(leading), len(shown)),
        results=filter(None, results),
        tree=shown_tree(tree, study, words) if tree else None,
        methods=Section("Methods", methods(study)),
        notes=notes[:_MOST_NOTES],
        more_notes=len(notes[_MOST_NOTES:]),
        details=filter(None, details),
        script=Markup(_SCRIPT),
        script_hash=_SCRIPT_HASH,
    )


def _knowing_the_levels(vocabulary: Vocabulary, overview: Overview | None) -> Vocabulary:
    """The vocabulary with the levels of the baseline's columns too, by which a yes or no is recognised."""
    levels = dict(vocabulary.levels)
    for column in overview.baseline["columns"] if overview else ():
        values = [level["value"] for level in column["levels"]]
        if column["type"] == "levels" and None not in values and not levels.get(column["column"]):
            levels[column["column"]] = [value for value in values if value is not None]
    return replace(vocabulary, levels=levels)


def _rules_to_show(rule_table: RuleTable, study: Study, words: Words) -> tuple[list[Json], list[Json], int]:
    """The rules for the first screen, some further ones, and how many further ones there are.

    A rule that a search tried and that failed its test is noise, and is shown nowhere.
    """
    funnel = study.funnel
    shows_all = study.is_given or funnel["significant"] is None
    worth_showing = funnel["tested"] if shows_all else funnel["significant"]
    leading = min(funnel["tested"] if study.is_given else funnel["shortlist"] or 0, MOST_FINDINGS)
    # Rules are stored best first, so each stage is a run at the top.
    records = words.on_rules(to_records(rule_table.take(slice(min(worth_showing, leading + MOST_FURTHER_RULES)))))
    return records[:leading], records[leading:], worth_showing - leading


def _columns_named(rules: Sequence[Json], study: Study, overview: Overview | None) -> list[str]:
    """The columns of which the report speaks."""
    names = [condition["column"] for rule in rules for condition in (*rule["consequent"], *rule["antecedent"])]
    names += [condition["column"] for condition in study.spec["where"]]
    names += [column["column"] for column in overview.baseline["columns"]] if overview else []
    return list(dict.fromkeys(names))
