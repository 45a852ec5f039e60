"""The rules of a published rule set in words, found by their ids."""

from typing import NamedTuple

from cardiorules.backend.records import Row
from cardiorules.backend.rulesets import summary_of
from cardiorules.predict.matching.matcher import Matcher
from cardiorules.results.summary import Summary
from cardiorules.results.wording import cards
from cardiorules.results.wording.numbers import as_opening
from cardiorules.results.wording.study import Study
from cardiorules.results.wording.trust import Trust
from cardiorules.results.words import Words
from cardiorules.runtime.values import Json
from cardiorules.study.outcome_option import outcome_text
from cardiorules_service.published import matcher_of
from cardiorules_service.ruleset_cache import remembered

_BYTES_A_RULE = 1000


class Account(NamedTuple):
    """One rule on a card, as plain text."""

    figures: str
    validation: Trust | None


class RuleWords:
    """The wording of the rules that a `matcher` has, of a rule set with this `summary`. Each is worded only once."""

    def __init__(self, matcher: Matcher, summary: Summary) -> None:
        self.vocabulary = matcher.vocabulary
        self.position_of = {rule_id: position for position, rule_id in enumerate(matcher.rule_table.ids())}
        self._rules = matcher.rules
        self._words = Words(summary, matcher.vocabulary)
        self._study = Study(self._words.on_summary())
        self._outcome_as_written = outcome_text(summary["spec"]["outcome"])
        self._conditions: dict[str, str] = {}
        self._accounts: dict[tuple[str, str], Account] = {}

    def conditions(self, rule_id: str) -> str:
        """The conditions of the rule with this id, as the opening of a sentence."""
        if rule_id not in self._conditions:
            self._conditions[rule_id] = as_opening(self._words.conditions(self._antecedent(rule_id)))
        return self._conditions[rule_id]

    def outcome(self, published_words: str) -> str:
        """The outcome in the publication's own words. If it was given none, the outcome's columns stand in."""
        return self._study.words["outcome"] if published_words == self._outcome_as_written else published_words

    def account(self, rule: Json, published_words: str) -> Account:
        """What a card says of a matched `rule`. The `published_words` name the event, and so no other class."""
        key = (rule["id"], published_words)
        if key not in self._accounts:
            self._accounts[key] = self._new_account(rule, published_words)
        return self._accounts[key]

    def _new_account(self, rule: Json, published_words: str) -> Account:
        words = self._words.of_rule(rule | {"antecedent": self._antecedent(rule["id"])})
        words["outcome"] = self.outcome(published_words) if words["is_event"] else f'the outcome "{words["outcome"]}"'
        worded = rule | {"words": words}
        return Account(cards.figures(worded, self._study), cards.validation(worded, self._study))

    def _antecedent(self, rule_id: str) -> list[Json]:
        return [condition.to_json() for condition in self._rules.antecedent(self.position_of[rule_id])]


def words_of(ruleset: Row) -> RuleWords:
    """The wording of the rules of this `ruleset` that a card can show."""

    def load() -> tuple[RuleWords, int]:
        matcher = matcher_of(ruleset, None, is_published=True)
        return RuleWords(matcher, summary_of(ruleset)), len(matcher.rules) * _BYTES_A_RULE

    return remembered((ruleset.id, ruleset.rare_values, "words"), load)
