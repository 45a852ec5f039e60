"""Words for yes, for no and for not knowing, as people type them. All are spelt as `word_key` gives them."""

import re
from collections.abc import Sequence

from cardiorules.runtime.values import Value

YES = frozenset({
    "yes", "y", "true", "t", "1", "1.0", "checked", "ja", "j", "wahr", "oui", "vrai", "si", "sí", "sì", "verdadero",
    "vero", "sim", "verdadeiro", "tak", "ano", "igen", "kyllä", "evet", "да", "是", "有", "はい", "あり", "예",
})  # fmt: skip
NO = frozenset({
    "no", "n", "false", "f", "0", "0.0", "unchecked", "nein", "falsch", "nee", "non", "faux", "falso", "não", "nao",
    "nej", "nei", "nie", "ne", "nem", "ei", "hay\N{LATIN SMALL LETTER DOTLESS I}r", "нет", "否", "无", "無",
    "いいえ", "なし", "아니오",
})  # fmt: skip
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
    "sconosciuto", "onbekend", "nicht bekannt", "nicht erhoben", "fehlend", "ne sait pas", "non renseigné", "manquant",
    "manquante", "desconocida", "no sabe", "no consta", "sin datos", "ns/nc", "ignorado", "não sabe", "non noto",
    "okänd", "okänt", "vet ej", "ukjent", "ukendt", "tuntematon", "nieznany", "nieznane", "brak danych", "neznámo",
    "ismeretlen", "bilinmiyor", "неизвестно", "нет данных", "άγνωστο", "未知", "不详", "不明", "모름",
    "not known yet", "not yet known",
    "nask", "asku", "navu",  # REDCap's codes for "not asked", "asked but unknown" and "not available".
})  # fmt: skip
"""These say that the value is not known, whatever the column."""
NOT_MEASURED = frozenset({
    "not done", "nd", "n.d", "n/d", "nk", "n/k", "not applicable", "not performed", "ni", "msk", "nav", "n.b",
    "qns", "tnp", "hemolyzed", "haemolysed", "hemolysed", "clotted", "cancelled", "canceled", "insufficient sample",
})  # fmt: skip
"""These say so among numbers. Among categories they may be values, as in a procedure that was not done."""
NO_ANSWER = NOT_MEASURED | {
    *("u", "dk", "nr", "refused", "declined", "prefer not to say", "pending", "unsure", "not sure", "uncertain", "nsp"),
    *("unclear", "undetermined", "not specified", "unspecified", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}"),
}
"""These say so beside both answers of a pair, such as yes and no."""

_LOST = re.compile(
    r"lost|ltfu?|lfu|(lost|loss) (to|of|from|in) (follow ?-?up|f/?u)|no follow ?-?up|withdr[ae]wn?( consent)?"
    r"|consent withdrawn|drop(ped)? ?-?out|emigrated|moved( away)?|untraced|not traced|pending"
)
_CODE_BESIDE_WORDS = re.compile(r"^(?:[\[(]-?\d+[\])]|-?\d+ ?[-.,:=)]) ?(?=[^\W\d])|(?<=[^\W\d]) ?[\[(]-?\d+[\])]$")
_UNKNOWN_LABEL = re.compile(
    r"((value|data|system|status) )?(unknown|missing|unk|dk|n/?a|(don'?t|do not) know|not (specified|answered))"
    r"( (value|data))?"
)


def word_key(value: Value) -> str:
    """A value in lower case, with single spaces for underscores and without a last full stop after a letter."""
    text = " ".join(str(value).replace("_", " ").replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").split()).casefold()
    return text[:-1] if text.endswith(".") and text[-2:-1].isalpha() else text


def answer_key(value: Value) -> str:
    """The `word_key` of an answer without the code that a program writes beside it, as in `9. Unknown`."""
    return _CODE_BESIDE_WORDS.sub("", word_key(value))


def says_unknown(value: Value) -> bool:
    """Whether a value says that nothing is known, as `Unknown` and `missing/not recorded` do."""
    key = answer_key(value)
    return key in UNKNOWN or all(part.strip() in UNKNOWN for part in key.split("/"))


def label_says_unknown(label: str) -> bool:
    """Whether a codebook's wordier label says that nothing is known, as `Unknown or not stated` does."""
    first_part = re.split(r" ?(?:[,(]|(?<!\bn)/| or )", answer_key(label))[0]
    return says_unknown(label) or first_part in UNKNOWN or _UNKNOWN_LABEL.fullmatch(first_part) is not None


def says_lost(value: Value) -> bool:
    """Whether a value says that the patient's follow-up ended before their outcome was known."""
    return _LOST.fullmatch(answer_key(value).replace("-to-", " to ")) is not None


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
