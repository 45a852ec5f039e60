"""What kind of job a rule set came from, and the sentences on what was studied in whom."""

from collections.abc import Mapping
from typing import Any

from cardiorules.results.wording.numbers import count, counted, joined, percent, time_in_words
from cardiorules.runtime.values import Json

_MOST_NAMED = 8
_REASONS_LEFT_OUT = {
    "by_where": "outside the selection",
    "repeated": "as further rows of the same patients",
    "incomplete": "for a missing value",
    "no_outcome": "with no recorded outcome",
    "no_time": "with no follow-up time",
    "no_adjuster": "lacking a value to adjust for",
}


def retested_by_id(ruleset: Mapping[str, Any]) -> dict[str, Json]:
    """The new figures of each earlier finding that a `ruleset` tested again, by its rule's id."""
    findings = (ruleset.get("replication") or {}).get("findings", [])
    return {finding["new"]["id"]: finding["new"] for finding in findings if finding["new"]}


class Study:
    """A rule set as its reader meets it.

    Args:
        ruleset: The answer of `GET /v1/rulesets/{id}?words=true`, or a library summary with its `words`.
    """

    def __init__(self, ruleset: Mapping[str, Any]) -> None:
        self.ruleset = ruleset
        self.spec: Json = ruleset["spec"]
        self.words: Json = ruleset["words"]
        self.cohort: Json = ruleset["cohort"]
        self.funnel: Json = ruleset["funnel"]
        self.size: int = self.cohort["mined"] + self.cohort["held_out"]
        self.held_out: int = self.cohort["held_out"]
        self.noun: str = self.words["row"]
        """What a row is: a patient or a basket."""
        self.follow_up: Json | None = (ruleset.get("outcome") or {}).get("follow_up")
        self.replication: Json | None = ruleset.get("replication")
        self.retested = retested_by_id(ruleset)
        self.has_outcome = self.spec["outcome"] is not None
        self.is_given = self.spec["algorithm"] == "given"
        self.is_corrected = self.spec["correction"] != "none"
        self.is_adjusted = bool(self.spec.get("adjust_for"))
        self.is_first_format = "resamples" not in self.spec
        self.seeks_findings = self.has_outcome and not self.is_first_format
        """Whether the shortlist is chosen by a regression. Otherwise it is chosen by covering."""

    def column(self, name: str) -> str:
        """What the column of this `name` holds, in words."""
        return str(self.words["columns"].get(name, name))

    def time(self, amount: float) -> str:
        """An `amount` of follow-up time with its unit."""
        return time_in_words(amount, self.spec["outcome"])

    @property
    def horizon(self) -> str:
        """The time at which risks are given. Only a job with follow-up has one."""
        assert self.follow_up is not None
        return self.time(self.follow_up["horizon"])

    @property
    def effect_name(self) -> str:
        """What the job's effects are ratios of."""
        return "hazard ratio" if self.follow_up else "odds ratio"

    @property
    def adjusters(self) -> str:
        """What the job adjusted for, as a list in words."""
        return joined(map(self.column, self.spec.get("adjust_for", [])), _MOST_NAMED)

    @property
    def title(self) -> str:
        """The question that the job asked."""
        if not self.has_outcome:
            return "Items that occur together" if self.noun == "basket" else "Characteristics that occur together"
        if self.replication:
            return f"Findings on {self.words['outcome']}, tested again"
        if self.is_given:
            return f"Given rules on {self.words['outcome']}"
        return f"Factors associated with {self.words['outcome']}"

    def data(self) -> str:
        """Which data were read."""
        name = self.ruleset.get("dataset_name")
        rows = counted(self.cohort["rows"], "row")
        return f"{name}, {rows}." if name else f"A table of {rows}."

    def included(self) -> str:
        """Who was studied, and on whom the rules were tested."""
        everybody = "All " if self.size == self.cohort["rows"] > 1 else ""
        selection = f", selected by: {self.words['where']}" if self.words["where"] else ""
        sentence = f"{everybody}{counted(self.size, self.noun)}{selection}."
        if not self.held_out:
            return sentence
        verb = "chosen" if self.is_given else "found"
        mined = count(self.cohort["mined"])
        return f"{sentence} Rules were {verb} in {mined} of them, and tested in the {count(self.held_out)} held out."

    def left_out(self) -> str | None:
        """How many rows were not studied, and why. None if all were."""
        reasons = [
            f"{count(rows)} {_REASONS_LEFT_OUT.get(reason, reason.replace('_', ' '))}"
            for reason, rows in self.cohort["left_out"].items()
            if rows
        ]
        return f"{'; '.join(reasons)}." if reasons else None

    def outcome(self) -> str | None:
        """The outcome and how common it was. None for a job without one."""
        if not self.has_outcome:
            return None
        if self.follow_up:
            return self._timed_outcome(self.follow_up)
        shares = [
            f"{words} in {count(one['rows'])} ({percent(one['rows'] / self.size)})"
            for label, (words, one) in enumerate(zip(self.words["classes"], self.cohort["classes"], strict=True))
            if label == self.words["event"] or (self.words["event"] is None and one["rows"])
        ]
        more = [f"and {counted(len(shares) - _MOST_NAMED, 'more class', 'more classes')}"] * (len(shares) > _MOST_NAMED)
        return f"{'; '.join(shares[:_MOST_NAMED] + more)}."

    def _timed_outcome(self, follow_up: Json) -> str:
        median = self.time(follow_up["median"])
        patients = counted(follow_up["events"], "patient")
        sentences = [f"{self.words['outcome']} in {patients}, over a median follow-up of {median}."]
        if follow_up["risk_at_horizon"] is not None:
            sentences.append(f"The risk by {self.horizon} is {percent(follow_up['risk_at_horizon'])}.")
        if self.words["competing"]:
            first = count(follow_up["competing_events"])
            sentences.append(f"A competing event ({self.words['competing']}) came first in {first}.")
        return " ".join(sentences)

    def set_aside(self) -> str | None:
        """The columns that were kept from the search because they give the outcome away. None if there are none."""
        names = [leak["column"] for leak in self.ruleset.get("set_aside", [])]
        if not names:
            return None
        return f"{joined(names, _MOST_NAMED)}: not known beforehand, so not searched."

    def facts(self) -> list[tuple[str, str]]:
        """Those of the sentences above that apply, each under a short heading."""
        facts = {
            "Data": self.data(),
            "Included": self.included(),
            "Left out": self.left_out(),
            "Outcome": self.outcome(),
            "Adjusted for": f"{self.adjusters}." if self.is_adjusted else None,
            "Set aside": self.set_aside(),
        }
        return [(heading, sentence) for heading, sentence in facts.items() if sentence]
