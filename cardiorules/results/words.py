"""The `words` of a rule set and of its rules: all that sentences about them need from the vocabulary."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from cardiorules.clinical.concepts import REGISTRY, wording
from cardiorules.clinical.models import MODELS
from cardiorules.predict.matching.vocabulary import Vocabulary
from cardiorules.results.phrases import amount_in_words, column_in_words, conditions_in_words
from cardiorules.results.wording.numbers import joined
from cardiorules.results.wording.study import retested_by_id
from cardiorules.rules.conditions import Condition
from cardiorules.runtime.values import Json, Value, loose_key, plain_number
from cardiorules.tables.risk import SCORE_COLUMN

_WORDS_FOR_NO = (0, "no", "n", "false", "negative", "absent", "none")
_NEEDED_INPUTS = re.compile(r"also needs (.*?)(?:, which |\. |\.$)")


class Words:
    """Puts one rule set into words.

    Args:
        summary: The rule set's summary.
        vocabulary: Its vocabulary.
    """

    def __init__(self, summary: Mapping[str, Any], vocabulary: Vocabulary) -> None:
        self._summary = summary
        self._spec = summary["spec"]
        self._outcome = self._spec["outcome"]
        self._classes = [one["value"] for one in summary["cohort"]["classes"]]
        self._event = self._event_as_spelt() if self._outcome else None
        self._has_score_column = SCORE_COLUMN in vocabulary.added_columns
        self._vocabulary = replace(vocabulary, levels={**vocabulary.levels, **self._levels_of_the_outcome(vocabulary)})
        if self._has_score_column:
            labels = {**vocabulary.labels, SCORE_COLUMN: f"{self._score_name()} risk"}
            self._vocabulary = replace(self._vocabulary, labels=labels, units={**vocabulary.units, SCORE_COLUMN: "%"})
        self._retested = retested_by_id(summary)
        is_one_basket = len(vocabulary.baskets) == 1 and set(summary["columns"]) <= set(vocabulary.baskets)
        self._is_baskets = is_one_basket and self._outcome is None

    def _event_as_spelt(self) -> Condition | None:
        """The job's event, with its value as the table spells it."""
        event = _event_of(self._outcome)
        if event is None or event.op != "=":
            return event
        return event._replace(value=self._classes[self._label_of_the_event(event)])

    def _levels_of_the_outcome(self, vocabulary: Vocabulary) -> dict[str, Sequence[Value]]:
        """A vocabulary keeps no levels of the outcome's columns. One that is compared with 1 is a yes or no."""
        if self._outcome is None:
            return {}
        if self._event is None:
            return {self._outcome["column"]: self._classes}
        parts = [*self._outcome.get("any", [self._outcome]), self._outcome.get("competing")]
        pooled = (self._summary.get("outcome") or {}).get("pooled") or []
        is_flag = all(loose_key(value) in (0, 1) for value in pooled)
        levels: dict[str, Sequence[Value]] = {
            part["column"]: (0, 1)
            for part in filter(None, parts)
            if is_flag and part.get("op", "=") == "=" and part["value"] in (0, 1)
            if not vocabulary.levels.get(part["column"])
        }
        if self._event.op == "=":
            levels[self._event.column] = self._classes
        return levels

    def conditions(self, conditions: Sequence[Json]) -> str:
        """Some `conditions` as the API shows them, in words that can stand inside a sentence."""
        if self._is_baskets and all(one["op"] == "contains" for one in conditions):
            return " + ".join(str(one["value"]) for one in conditions)
        stated = [Condition.from_json(one) for one in conditions]
        return conditions_in_words([self._in_percent_if_a_score(one) for one in stated], self._vocabulary)

    def _in_percent_if_a_score(self, condition: Condition) -> Condition:
        if not (self._has_score_column and condition.column == SCORE_COLUMN and condition.compares_numbers):
            return condition
        values = tuple(plain_number(round(100 * float(value), 6)) for value in condition.values)
        return condition._replace(value=values if condition.is_plural else values[0])

    def conditions_of_another_table(self, conditions: Sequence[Json]) -> str:
        """Some `conditions` by their own columns and values, since this table's may mean something else."""
        no_columns = Vocabulary({}, [], [], {}, {}, [], None, self._vocabulary.risk_years, None)
        return conditions_in_words([Condition.from_json(one) for one in conditions], no_columns)

    def label(self, name: str) -> str | None:
        """What the dataset's file said the column of this `name` is."""
        return self._vocabulary.labels.get(name)

    def is_yes(self, name: str, value: Value) -> bool:
        """Whether a `value` means yes, or male, in the column of this `name`."""
        binding = self._vocabulary.binding_by_column.get(name)
        return value in binding.true if binding else self.level(name, value).casefold().endswith(": yes")

    def column(self, name: str) -> str:
        """What the column of this `name` holds."""
        return column_in_words(name, self._vocabulary)

    def amount(self, name: str, amount: float) -> str:
        """An `amount` of the column of this `name`, with its unit."""
        is_score = self._has_score_column and name == SCORE_COLUMN
        return amount_in_words(name, 100 * amount if is_score else amount, self._vocabulary)

    def unit(self, name: str) -> str | None:
        """The unit of the column of this `name`, if it is known."""
        return self.amount(name, 0).removeprefix("0").strip() or None

    def level(self, name: str, value: Value) -> str:
        """The patients in whom the column of this `name` has a `value`."""
        return self.conditions([{"column": name, "op": "=", "value": value}])

    def on_rules(self, rules: Sequence[Json]) -> list[Json]:
        """The `rules`, as the API gives them, each with its `words`."""
        return [rule | {"words": self.of_rule(rule)} for rule in rules]

    def of_rule(self, rule: Json) -> Json:
        """The `words` of one `rule`."""
        trend = (rule.get("finding") or self._retested.get(rule["id"]) or {}).get("trend")
        is_event = self._is_event(rule["consequent"])
        strata = rule.get("strata")
        return {
            "conditions": self.conditions(rule["antecedent"]),
            "outcome": self._consequent(rule["consequent"]),
            "is_event": is_event,
            "step": self._step(rule["antecedent"][0]["column"], trend["step"]) if trend else None,
            "strata": [self.level(self._spec["by"], item["value"]) for item in strata["items"]] if strata else [],
        }

    def _step(self, name: str, step: float) -> str:
        if name in self._vocabulary.ordered:
            return f"rise of {step:g} {'grade' if step == 1 else 'grades'} in {self.column(name)}"
        return f"rise of {self.amount(name, step)} in {self.column(name)}"

    def _consequent(self, consequent: Sequence[Json]) -> str:
        if self._outcome is None:
            return self.conditions(consequent)
        (stated,) = consequent
        if stated["op"] == "any":
            return " or ".join(self._consequent([part]) for part in stated["where"])
        if stated["op"] == "none":
            parts = [self._consequent([part]) for part in stated["where"]]
            return f"neither {' nor '.join(parts)}" if len(parts) > 1 else f"not {parts[0]}"
        phrase = self.conditions([stated])
        name, _, answer = phrase.rpartition(": ")
        return {"yes": name, "no": f"no {name}"}.get(answer.casefold(), phrase) if name else phrase

    def _is_event(self, consequent: Sequence[Json]) -> bool:
        if self._event is None or consequent[0]["op"] != self._event.op:
            return False
        return self._event.op != "=" or loose_key(consequent[0]["value"]) == loose_key(self._event.value)

    def on_summary(self) -> Json:
        """The rule set's summary with its `words`."""
        return {**self._summary, "words": self._of_summary()}

    def _of_summary(self) -> Json:
        spec = self._spec
        competing = self._outcome and self._outcome.get("competing")
        named = [*spec.get("adjust_for", []), spec.get("by"), *self._vocabulary.binding_by_column]
        event = self._event
        return {
            "row": "basket" if self._is_baskets else "patient",
            **self._of_the_outcome(),
            "is_absence": bool(event and event.op == "=" and loose_key(event.value) in _WORDS_FOR_NO),
            "competing": self._consequent([competing]) if competing else None,
            "where": self.conditions(spec["where"]) if spec["where"] else None,
            "columns": {name: self.column(name) for name in filter(None, named)},
            "score": self._of_the_score(),
        }

    def _of_the_outcome(self) -> Json:
        if self._outcome is None:
            return {"outcome": None, "classes": [], "event": None}
        column = self._outcome.get("column")
        if self._event is None:
            classes = [self._consequent([{"column": column, "op": "=", "value": value}]) for value in self._classes]
            return {"outcome": self.column(column), "classes": classes, "event": None}
        outcome = self._consequent([self._event.to_json()])
        label = self._label_of_the_event(self._event)
        opposite = self._event.negated()
        if self._event.op == "=" and not str(self._classes[1 - label]).startswith("not "):
            opposite = Condition(column, "=", self._classes[1 - label])
        rest = self._consequent([opposite.to_json()])
        classes = [outcome if position == label else rest for position in range(len(self._classes))]
        return {"outcome": outcome, "classes": classes, "event": label}

    def _label_of_the_event(self, event: Condition) -> int:
        """Only a column of two values can have the event as its first class."""
        return 0 if event.op == "=" and loose_key(self._classes[0]) == loose_key(event.value) else 1

    def _score_name(self) -> str:
        return "Pooled Cohort" if self._summary["framingham"]["model"] == "pce2013" else "Framingham"

    def _of_the_score(self) -> Json:
        risk = self._summary["framingham"]
        if not risk["model"]:
            return {"name": self._score_name(), "reason": _why_no_score(risk["reason"])}
        model = MODELS[risk["model"]]
        return {
            "name": self._score_name(),
            "source": model.source,
            "inputs": joined(map(wording, model.inputs)),
            "assumptions": [_with_concepts_in_words(sentence) for sentence in risk["assumptions"]],
        }


def _event_of(outcome: Json) -> Condition | None:
    """The event that a job's outcome names, or None if it predicts every class of a column."""
    parts = [Condition.from_json({"op": "="} | part) for part in outcome.get("any", [outcome])]
    if len(parts) > 1:
        return Condition.any_of(parts)
    return None if parts[0].value is None else parts[0]


def _why_no_score(reason: str) -> str:
    """The summary's `reason`, which is for whoever sets the job up, as it concerns a reader."""
    needed = _NEEDED_INPUTS.search(reason)
    if needed:
        names = [wording(name) if name in REGISTRY else name for name in re.sub(r" \(.*?\)", "", needed[1]).split(", ")]
        return f"No usable column was recognised for {joined(names)}."
    return re.sub("|".join(MODELS), "the score", reason)


def _with_concepts_in_words(sentence: str) -> str:
    return re.sub(r"\b(\w+_\w+|lvh|sbp)\b", lambda name: wording(name[0]) if name[0] in REGISTRY else name[0], sentence)
