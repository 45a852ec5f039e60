"""A rule set's findings as a small frame, with the figures that a paper quotes."""

import numpy as np
import polars as pl

from cardiorules.results.records import to_records
from cardiorules.results.wording import rules
from cardiorules.results.wording.study import Study
from cardiorules.results.wording.trust import trust, verdict
from cardiorules.results.words import Words
from cardiorules.rules.table import SHORTLIST, RuleTable
from cardiorules.runtime.values import Json
from cardiorules.stats.columns import STAGE

_ENDS = ("", "_low", "_high")
_SCHEMA = pl.Schema(
    {
        "number": pl.Int64,
        **dict.fromkeys(["finding", "outcome", "kind", "trust"], pl.String),
        **dict.fromkeys(["events", "patients", "other_events", "others", "unknown"], pl.Int64),
        **dict.fromkeys(["rate", "others_rate", "horizon"], pl.Float64),
        **{f"relative_risk{end}": pl.Float64 for end in _ENDS},
        "measure": pl.String,
        **{f"effect{end}": pl.Float64 for end in _ENDS},
        "effect_per": pl.String,
        "p_adjusted": pl.Float64,
        **{f"rate_in_new_patients{end}": pl.Float64 for end in _ENDS},
        "stability": pl.Float64,
        **dict.fromkeys(["text", "id"], pl.String),
    }
)


def leading_rules(rule_table: RuleTable, study: Study, words: Words, limit: int | None = None) -> list[Json]:
    """The shortlist of a `rule_table`, or all of a `study`'s given rules, up to a `limit` and with their `words`."""
    positions = np.flatnonzero((rule_table[STAGE] == SHORTLIST) | study.is_given)
    return words.on_rules(to_records(rule_table.take(positions[:limit])))


def findings_frame(leading: list[Json], study: Study) -> pl.DataFrame:
    """A row for each of a `study`'s `leading` rules, and for each earlier finding that it could not test again."""
    rows = [_row_of(rule, study) for rule in leading]
    retested = study.replication["findings"] if study.replication else []
    rows += [_row_of_untested(finding, study) for finding in retested if finding["new"] is None]
    return pl.DataFrame([row | {"number": number} for number, row in enumerate(rows, 1)], schema=_SCHEMA)


def _row_of(rule: Json, study: Study) -> Json:
    finding = rule.get("finding") or {}
    rate, others_rate = rules.rates_of(rule, study)
    relative_risk = None if study.follow_up else rules.crude_ratio(rule, "relative_risk")
    return {
        "finding": rule["words"]["conditions"],
        # With follow-up, the counts and risks are the event's, even for a rule that predicts none.
        "outcome": (study.words if study.follow_up else rule["words"])["outcome"],
        "kind": finding.get("kind"),
        "trust": trust(rule, study).label,
        **rules.events_of(rule, study)._asdict(),
        "unknown": rules.unknown_of(rule, study),
        "rate": rate,
        "others_rate": others_rate,
        "horizon": study.follow_up and study.follow_up["horizon"],
        **_with_ends("relative_risk", relative_risk),
        "measure": study.effect_name if study.has_outcome else "relative risk",
        **_with_ends("effect", rules.tested_effect(rule, study)),
        "effect_per": rule["words"]["step"],
        "p_adjusted": rules.p_of(rule),
        **_with_ends("rate_in_new_patients", finding.get("rate_in_new_patients")),
        "stability": finding.get("stability"),
        "text": rule["text"],
        "id": rule["id"],
    }


def _row_of_untested(finding: Json, study: Study) -> Json:
    first = finding["first"]
    label = verdict(finding["verdict"], study).label
    return {"finding": first["text"], "kind": finding["kind"], "trust": label, "text": first["text"], "id": first["id"]}


def _with_ends(name: str, estimate: Json | None) -> Json:
    if estimate is None:
        return {}
    return {name + end: value for end, value in zip(_ENDS, [estimate["value"], *estimate["interval"]], strict=True)}
