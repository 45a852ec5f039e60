"""What the Patient resource itself says."""

from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple

from cardiorules.clinical.concepts import DEMOGRAPHICS, FLAGS
from cardiorules.clinical.fhir.elements import entries, member, string, when

_BLACK_OR_AFRICAN_AMERICAN = "2054-5"
_EPOCH = datetime.fromtimestamp(0, UTC)
_EARLIEST_BIRTH = -1e10
"""A moment in 1653, in seconds since 1970. An earlier birth date is a placeholder."""


class Ages(NamedTuple):
    """The ages that a patient may have. They differ only where the birth date is partial."""

    youngest: int
    oldest: int


def has_died(patient: Any, as_of: datetime) -> bool:
    """Whether the Patient had died by `as_of`. A death without a readable date counts at any moment."""
    if died := when(patient, "deceasedDateTime"):
        return died.first <= as_of.timestamp()
    return member(patient, "deceasedBoolean") is True or bool(member(patient, "deceasedDateTime"))


def sex_of(patient: Any) -> float | None:
    """The Patient's sex: 1 for male, 0 for female, and otherwise None."""
    gender = string(patient, DEMOGRAPHICS["sex"].element)
    return FLAGS["sex"].patient_words.get(gender)


def ages_of(patient: Any, as_of: datetime) -> Ages | None:
    """The Patient's age at `as_of`, or None without a usable birth date."""
    born = when(patient, DEMOGRAPHICS["age"].element)
    if born is None or not _EARLIEST_BIRTH < born.first <= as_of.timestamp():
        return None
    return Ages(youngest=_age(born.last, as_of.date()), oldest=_age(born.first, as_of.date()))


def _age(born: float, today: date) -> int:
    birth = _EPOCH + timedelta(seconds=born)
    years = today.year - birth.year
    has_had_birthday = (today.month, today.day) >= (birth.month, birth.day)
    return years if has_had_birthday else years - 1


def race_of(patient: Any) -> float | None:
    """The Patient's race by US Core: 1 for Black, 0 for any other, and None where none is recorded."""
    codes = []
    for extension in entries(patient, "extension"):
        if member(extension, "url") == DEMOGRAPHICS["race"].element:
            codes += [string(part, "valueCoding", "code") for part in entries(extension, "extension")]
    # Codes such as UNK and ASKU say only that the race is not known.
    races = [code for code in codes if code[:1].isdigit()]
    return float(_BLACK_OR_AFRICAN_AMERICAN in races) if races else None
