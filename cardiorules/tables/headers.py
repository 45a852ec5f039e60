"""What a file says about a column in words: the concept that it names, a unit, and the meaning of its codes."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import NamedTuple

from cardiorules.clinical.concept_types import Flag, Quantity
from cardiorules.clinical.concepts import COLUMN_CONCEPTS
from cardiorules.clinical.derivations import AMOUNTS, PARTS
from cardiorules.tables.naming import name_key, name_words
from cardiorules.tables.table import Table

MAPPABLE: dict[str, Quantity | Flag] = {**COLUMN_CONCEPTS, **PARTS}
"""All that a job's `concepts` may name."""

Candidates = Mapping[str, list[str]]
"""From a concept to the columns that are named for it, the likeliest first."""

_OTHER_SPELLINGS = {
    "years": ("y", "yr", "yrs", "year", "yearsold", "a", "ans", "jahre"),
    "months": ("mo", "mos", "mth", "mths", "month"),
    "weeks": ("wk", "wks", "week"),
    "days": ("d", "day"),
    "mmHg": ("torr",),
    "kg/m2": ("kgm", "kgsqm"),
    "mg/dL": ("mgpercent", "mg100ml", "mgdl1"),
    "mmol/L": ("mmol", "mmoll1"),
    "g/L": ("gl1",),
    "kg": ("kgs", "kilograms"),
    "lb": ("lbs", "pounds"),
    "m": ("metres", "meters"),
    "cm": ("cms", "centimetres", "centimeters"),
    "in": ("inch", "inches"),
    "per day": ("n", "number", "count", "day", "cigarettes", "cigsday", "cigarettesday"),
}
"""As `_unit_key` gives them."""
_FOREIGN_UNITS = (
    *("umoll", "nmoll", "mgl", "gdl", "ugdl", "mgml", "cmhg", "cmh2o", "hpa", "mbar", "psi", "mm", "ft", "stone", "st"),
    *("oz", "grams", "hours", "decades", "zscore", "percentile", "centile", "packs"),
)
"""Units that are not converted. They are known so that a column in one of them is not taken to be in another."""
_FUSED_UNIT = re.compile(r"(mgdl|mmoll|mmol|mmhg|kpa|kgm2|kgm|years|yrs|months|weeks|days|kg|cm)$")
_LONGEST_UNIT_IN_WORDS = 4
_BRACKETS = re.compile(r"\(([^()]*)\)|\[([^\[\]]*)\]")
_AMOUNT_PER_VOLUME = re.compile(r"(?i).{0,6}(mol|g|eq|u) ?/ ?.{0,4}l|(mg)?%")
_LAST_WORD = re.compile(r"(.+?)[\s,_]+(?:in )?([^\s,_]+)")
_ANSWERS = re.compile(r"(?i)(y(es)?|no?|m(ale)?|f(emale)?|0|1) ?/ ?(y(es)?|no?|m(ale)?|f(emale)?|0|1)")
_LEGEND_ENTRY = re.compile(r"(\w+) ?[=:] ?([\w-]+(?: [^\W\d_]+(?![\w]| ?[=:]))*)")
_SETTINGS = re.compile(
    r"^(baseline|bl|serum|plasma|resting|lipids?(profile|panel)?|labs?|laboratory|vitals|demographics|riskfactors)"
    r"|(baseline|bl|instance0(array0)?)$"
)
"""What may stand around a concept's name without changing it, such as the upper half of a merged header."""

_CONCEPTS_BY_KEY: dict[str, list[str]] = {}
for _concept in MAPPABLE.values():
    for _key in _concept.column_names:
        _CONCEPTS_BY_KEY.setdefault(_key, []).append(_concept.name)


class Header(NamedTuple):
    """A column's name or label, taken apart."""

    key: str
    """What is left without a unit or a legend, as `column_names` would spell it."""
    unit: str | None


def _unit_key(spelling: str) -> str:
    """A unit in lower case, without signs or spaces. `kg/m²` is `kgm2`."""
    text = unicodedata.normalize("NFKC", spelling).casefold().removeprefix("in ")
    return re.sub(r"[\W_]", "", text.replace("\N{GREEK SMALL LETTER MU}", "u").replace("%", "percent"))


def _keys_of(unit: str) -> tuple[str, ...]:
    return (_unit_key(unit), *_OTHER_SPELLINGS.get(unit, ()))


_UNIT_KEYS = {key for amount in AMOUNTS.values() for unit in amount.units for key in _keys_of(unit)}
_UNIT_KEYS.update(_FOREIGN_UNITS)
# After a name these are more often a visit's letter or a count than a unit.
_UNIT_ENDINGS = _UNIT_KEYS - {"a", "d", "y", "n", "number", "count"}


def unit_named(spelling: str, quantity: Quantity) -> str | None:
    """The unit of a `quantity` that people mean by a `spelling` such as `yrs` or `mg%`. None if it has no such unit."""
    key = _unit_key(spelling)
    return next((unit for unit in quantity.units if key in _keys_of(unit)), None)


@lru_cache(maxsize=2**15)
def read_header(text: str) -> Header:
    """Take the unit out of a name or a label: `HDL (mg/dL)`, `hdl_mgdl`, `Age in days`."""
    unit = None
    rest = text
    for brackets in _BRACKETS.finditer(text):
        inside = brackets[0][1:-1].strip()
        is_unit = _unit_key(inside) in _UNIT_KEYS or _AMOUNT_PER_VOLUME.fullmatch(inside)
        if is_unit:
            unit = inside
        if is_unit or _ANSWERS.fullmatch(inside) or legend_in(inside) or _repeats(inside, text):
            rest = rest.replace(brackets[0], " ")
    key = name_key(rest)
    if unit or key in _CONCEPTS_BY_KEY:
        return Header(key, unit)
    return _without_last_unit(rest)


def _repeats(inside: str, text: str) -> bool:
    """Whether brackets only give another name of the concept before them, as in `Body mass index (BMI)`."""
    concepts = _CONCEPTS_BY_KEY.get(name_key(inside))
    return concepts is not None and concepts == _CONCEPTS_BY_KEY.get(name_key(re.split(r"[(\[]", text)[0]))


def _without_last_unit(text: str) -> Header:
    parts = _LAST_WORD.fullmatch(text.strip())
    if parts and _AMOUNT_PER_VOLUME.fullmatch(parts[2]):
        return Header(name_key(parts[1]), parts[2])
    words = name_words(text)
    for start in range(max(len(words) - _LONGEST_UNIT_IN_WORDS, 1), len(words)):
        ending = _unit_key("".join(words[start:]))
        if ending in _UNIT_ENDINGS:
            stem = words[: start - 1] if words[start - 1] == "in" else words[:start]
            return Header("".join(stem), ending)
    key = "".join(words)
    fused = _FUSED_UNIT.search(key)
    return Header(key[: fused.start()], fused[0]) if fused else Header(key, None)


def legend_in(text: str) -> dict[str, str]:
    """From code to word, for a text such as `1=male, 2=female` or `male=1`."""
    legend = {}
    for left, right in _LEGEND_ENTRY.findall(text):
        if left.isdigit() != right.isdigit():
            code, word = (left, right) if left.isdigit() else (right, left)
            legend[code] = word
    return legend


def legend_of(table: Table, name: str) -> dict[str, str]:
    """What the codes of a column mean, where its name, its label or the row under the header says so."""
    legend: dict[str, str] = {}
    for text in (name, table.labels.get(name, ""), table.units.get(name, "")):
        # In `Sex: 1=male`, the colon ends the name.
        legend |= legend_in(text.replace(":", " ") if "=" in text else text)
    return legend


def stated_units(table: Table, name: str, quantity: Quantity) -> list[str]:
    """The units that the file gives for a quantity's column: in its name, its label, the row of units or its cells."""
    in_label = read_header(table.labels.get(name, "")).unit
    # "Glucose on the first day" says when it was measured.
    if in_label and quantity.name != "age" and unit_named(in_label, AMOUNTS["age"]):
        in_label = None
    spellings = [read_header(name).unit, in_label, table.units.get(name)]
    # A dash under a header says that there is no unit to give.
    return [spelling for spelling in spellings if spelling and _unit_key(spelling)]


def find_candidates(table: Table, taken: Collection[str] = ()) -> Candidates:
    """The columns of a table, other than the `taken` ones, that are named for each concept."""
    ranked: dict[str, list[tuple[tuple[int, int], str]]] = {}
    for name in table.names:
        if name in taken:
            continue
        by_name = _concepts_named(name)
        by_label = _concepts_named(table.labels.get(name, ""))
        # A label that names a concept overrules a name: `chol` may be labelled "LDL cholesterol".
        for concept in by_label or by_name:
            rank = (0, by_name[concept]) if concept in by_name else (1, by_label[concept])
            ranked.setdefault(concept, []).append((rank, name))
    return {
        concept: [name for _, name in sorted(columns, key=lambda column: column[0])]
        for concept, columns in ranked.items()
    }


def _concepts_named(text: str) -> dict[str, int]:
    """The concepts that a name or a label is usual for, each with a rank that is lower for a likelier name."""
    header = read_header(text)
    key = header.key
    is_exact = key in _CONCEPTS_BY_KEY
    if not is_exact:
        key = _SETTINGS.sub("", key)
    ranks = {}
    for name in _CONCEPTS_BY_KEY.get(key, ()):
        concept = MAPPABLE[name]
        # `diabetes_years` is how long the patient has had it.
        if isinstance(concept, Quantity) or header.unit is None:
            ranks[name] = concept.column_names.index(key) + (0 if is_exact else len(concept.column_names))
    return ranks
