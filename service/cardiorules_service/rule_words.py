"""The rules of a published rule set in words, found by their ids."""

from dataclasses import replace

from cardiorules.backend.records import Row
from cardiorules.backend.rulesets import summary_of
from cardiorules.predict.matching.matcher import Matcher
from cardiorules.results.phrases import conditions_in_words
from cardiorules.results.wording.numbers import as_opening
from cardiorules.rules.conditions import Condition
from cardiorules.runtime.values import Json, loose_key
from cardiorules.study.outcome_option import outcome_text
from cardiorules_service.published import matcher_of
from cardiorules_service.ruleset_cache import remembered

_BYTES_A_RULE = 300


class RuleWords:
    """The wording of the rules that a `matcher` has, which were mined for a job's `outcome`."""

    def __init__(self, matcher: Matcher, outcome: Json) -> None:
        self.vocabulary = matcher.vocabulary
        self.position_of = {rule_id: position for position, rule_id in enumerate(matcher.rule_table.ids())}
        self._rules = matcher.rules
        self._outcome_as_written = outcome_text(outcome)
        self._event = _event_of(outcome)
        self._phrases: dict[str, str] = {}
        # A vocabulary keeps no levels of the outcome's column, and the classes tell whether it is a yes or no.
        classes = [condition for side in matcher.rule_table.consequents for condition in side if condition.op == "="]
        levels = {condition.column: [other.value for other in classes] for condition in classes}
        self._outcome_vocabulary = replace(self.vocabulary, levels={**self.vocabulary.levels, **levels})

    def antecedent(self, rule_id: str) -> tuple[Condition, ...]:
        """The conditions of the rule with this id."""
        return tuple(self._rules.antecedent(self.position_of[rule_id]))

    def conditions(self, rule_id: str) -> str:
        """The conditions of the rule with this id, as the opening of a sentence."""
        if rule_id not in self._phrases:
            self._phrases[rule_id] = as_opening(conditions_in_words(self.antecedent(rule_id), self.vocabulary))
        return self._phrases[rule_id]

    def outcome(self, published_words: str) -> str:
        """The outcome in the publication's own words. If it was given none, the outcome's columns stand in."""
        if self._event is None or published_words != self._outcome_as_written:
            return published_words
        return conditions_in_words([self._event], self._outcome_vocabulary).removesuffix(": yes")

    def consequent(self, rule: Json, published_words: str) -> str:
        """What a matched `rule` predicts. The `published_words` name the event, and so no other class."""
        predicted = Condition.from_json(rule["consequent"][0])
        if self.is_event(predicted):
            return self.outcome(published_words)
        return f'the outcome "{conditions_in_words([predicted], self._outcome_vocabulary)}"'

    def is_event(self, predicted: Condition) -> bool:
        """Whether a consequent is the event that the job named."""
        if self._event is None or predicted.op != self._event.op:
            return False
        return predicted.op != "=" or loose_key(predicted.value) == loose_key(self._event.value)


def _event_of(outcome: Json) -> Condition | None:
    """The event that a job's outcome names, or None if it predicts every class of a column."""
    parts = [Condition.from_json({"op": "="} | part) for part in outcome.get("any", [outcome])]
    if len(parts) > 1:
        return Condition.any_of(parts)
    return None if parts[0].value is None else parts[0]


def words_of(ruleset: Row) -> RuleWords:
    """The wording of the rules of this `ruleset` that a card can show."""

    def load() -> tuple[RuleWords, int]:
        matcher = matcher_of(ruleset, None, is_published=True)
        words = RuleWords(matcher, summary_of(ruleset)["spec"]["outcome"])
        return words, len(matcher.rules) * _BYTES_A_RULE

    return remembered((ruleset.id, ruleset.rare_values, "words"), load)
