"""What the terminal, the report and a card all read from a rule, as the API gives it. It is quick to import."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Tally(NamedTuple):
    """A rule's patients and the others, among those in whom its columns are known."""

    events: int
    patients: int
    other_events: int
    others: int

    @property
    def rate(self) -> float | None:
        """The share of the rule's patients who had the event; None if it has no patient."""
        return self.events / self.patients if self.patients else None

    @property
    def others_rate(self) -> float | None:
        """The share of the others who had the event; None if there are no others."""
        return self.other_events / self.others if self.others else None


def tally_of(rule: Mapping[str, Any]) -> Tally:
    """A rule's counts on the held-out rows if there are any, and otherwise on the mined ones."""
    counts = (rule["holdout"] or rule)["counts"]
    return Tally(counts["n11"], counts["n11"] + counts["n10"], counts["n01"], counts["n01"] + counts["n00"])


def unknown_patients(rule: Mapping[str, Any], held_out: int) -> int:
    """How many patients the rule's tally leaves out, where the job held out `held_out` rows."""
    if not rule.get("unknown"):
        return 0
    if not rule["holdout"]:
        return int(rule["unknown"]["patients"])
    # `unknown` is of the mined rows, and the tally is not.
    tally = tally_of(rule)
    return held_out - tally.patients - tally.others


def did_not_hold(rule: Mapping[str, Any], alpha: float) -> bool:
    """Whether a rule is a finding that failed its test at the job's `alpha`, on held-out rows or on a new dataset.

    After a holdout such a finding stays on the shortlist, so its stage does not tell.
    """
    if rule.get("replication"):
        return bool(rule["stage"] != "shortlist")
    finding = rule.get("finding")
    if not finding or not rule["holdout"]:
        return False
    return finding["p_adjusted"] is None or bool(finding["p_adjusted"] > alpha)
