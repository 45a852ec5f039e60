"""Words for yes, for no and for not knowing, as people type them. All are spelt as `word_key` gives them."""

import re
from collections.abc import Sequence

from cardiorules.runtime.values import Value

YES = frozenset({"yes", "y", "true", "t", "1", "1.0", "ja", "j", "oui", "si", "sí", "sì", "sim", "checked"})
NO = frozenset({"no", "n", "false", "f", "0", "0.0", "nein", "nee", "non", "não", "unchecked"})
POSITIVE = frozenset({"positive", "pos", "+", "+ve", "present"})
NEGATIVE = frozenset({"negative", "neg", "-", "-ve", "absent"})
MALE = frozenset({"male", "m", "man"})
FEMALE = frozenset({"female", "f", "woman"})
DEAD = frozenset({"dead", "died", "deceased", "death", "expired"})
ALIVE = frozenset({"alive", "living", "survived"})
ANSWER_PAIRS = ((YES, NO), (POSITIVE, NEGATIVE), (MALE, FEMALE), (DEAD, ALIVE))
"""The two answers to a question, each with all its spellings."""
ANSWERS = YES | NO | POSITIVE | NEGATIVE | MALE | FEMALE | DEAD | ALIVE

UNKNOWN = frozenset({
    "unknown", "unk", "ukn", "not known", "don't know", "dont know", "do not know", "missing", "no data", "n.a",
    "no information", "not recorded", "unrecorded", "not documented", "not reported", "not stated", "not available",
    "unavailable", "not measured", "not assessed", "not tested", "not asked", "not collected", "no answer", "(blank)",
    "??", "???", "unbekannt", "k.a", "keine angabe", "inconnu", "inconnue", "desconocido", "desconhecido",
    "sconosciuto", "onbekend",
})  # fmt: skip
"""These say that the value is not known, whatever the column."""
NOT_MEASURED = frozenset({"not done", "nd", "n.d", "n/d", "nk", "n/k", "not applicable"})
"""These say so among numbers. Among categories they may be values, as in a procedure that was not done."""
NO_ANSWER = NOT_MEASURED | {
    *("u", "dk", "nr", "refused", "declined", "prefer not to say", "pending", "unsure", "not sure", "uncertain"),
    *("unclear", "undetermined", "not specified", "unspecified", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}"),
}
"""These say so beside both answers of a pair, such as yes and no."""

_LOST = re.compile(
    r"lost|ltfu?|lfu|(lost|loss) (to|of|from|in) (follow ?-?up|f/?u)|no follow ?-?up|withdr[ae]wn?( consent)?"
    r"|consent withdrawn|drop(ped)? ?-?out|emigrated|moved( away)?|untraced|not traced|pending"
)


def word_key(value: Value) -> str:
    """A value in lower case, with single spaces for underscores and without a last full stop after a letter."""
    text = " ".join(str(value).replace("_", " ").replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").split()).casefold()
    return text[:-1] if text.endswith(".") and text[-2:-1].isalpha() else text


def says_unknown(value: Value) -> bool:
    """Whether a value says that nothing is known, as `Unknown` and `missing/not recorded` do."""
    key = word_key(value)
    return key in UNKNOWN or all(part.strip() in UNKNOWN for part in key.split("/"))


def says_lost(value: Value) -> bool:
    """Whether a value says that the patient's follow-up ended before their outcome was known."""
    return _LOST.fullmatch(word_key(value).replace("-to-", " to ")) is not None


def code_of_answer(wanted: Value, levels: Sequence[Value]) -> int | None:
    """Where two `levels` are words for a pair's answers, the position of the one that `wanted` is another word for."""
    if len(levels) != 2 or not all(isinstance(value, str) for value in levels):
        return None
    keys = [word_key(level) for level in levels]
    for first, second in ANSWER_PAIRS:
        for answers in ((first, second), (second, first)):
            if keys[0] in answers[0] and keys[1] in answers[1]:
                return next((code for code in (0, 1) if word_key(wanted) in answers[code]), None)
    return None
