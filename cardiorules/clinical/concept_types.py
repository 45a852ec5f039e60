"""`Concept` and its kinds. The concepts themselves are listed in `concepts.py`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from cardiorules.clinical.sources import Source
from cardiorules.runtime.values import Value

YES_WORDS: frozenset[Value] = frozenset({1, "y", "yes", "t", "present", "positive"})
NO_WORDS: frozenset[Value] = frozenset({0, "n", "no", "f", "absent", "negative"})


@dataclass(frozen=True, kw_only=True)
class Concept:
    """Something that can be known about a patient, whichever table or chart it comes from."""

    name: str
    wording: str | None = None
    """What a clinician reads, where that is not the name."""
    source: Source | None = None
    """How a chart supplies it. None where no chart does."""


@dataclass(frozen=True, kw_only=True)
class ColumnConcept(Concept):
    """A concept that a table's column can hold, and that is a field of a patient in a request."""

    column_names: tuple[str, ...]
    """Its usual column names, the likeliest first: in lower case, without separators or a unit."""


@dataclass(frozen=True)
class Unit:
    """One unit of a quantity."""

    factor: float
    """Multiplying by this gives the concept's standard unit."""
    usual_median: tuple[float, float]
    """A column is taken to be in this unit, or this unit is suggested for it, only when its median lies here."""
    cuts: tuple[float, ...] = ()
    """The clinical thresholds, in this unit."""
    must_be_stated: bool = False
    """Whether a median is too little to go by: 19,000 may be an age in days, or a spreadsheet's date of birth."""


@dataclass(frozen=True, kw_only=True)
class Quantity(ColumnConcept):
    """A concept that is a number with a unit."""

    possible: tuple[float, float]
    """In the standard unit. Anything else is an entry error or a missing-value code, and is never scored."""
    units: dict[str, Unit]
    """The standard unit comes first."""
    calculator_range: tuple[float, float] | None = None
    """Where published risk calculators stop. The equations go on, but few patients of their cohorts were out there."""

    @property
    def standard_unit(self) -> str:
        """The unit that the risk equations take."""
        return next(iter(self.units))

    @property
    def needs_unit(self) -> bool:
        """Whether several units are in common use, so that a bare number cannot be taken for the standard one."""
        return sum(not unit.must_be_stated for unit in self.units.values()) > 1

    def find_unit(self, spelling: str) -> str | None:
        """The unit that `spelling` means, whatever its case or padding, or None."""
        wanted = spelling.strip().casefold()
        return next((unit for unit in self.units if unit.casefold() == wanted), None)


@dataclass(frozen=True, kw_only=True)
class Flag(ColumnConcept):
    """A concept that is true or false."""

    labels: tuple[str, str] = ("yes", "no")
    """What a mapping calls true and false."""
    true_words: frozenset[Value] = YES_WORDS
    """The cells that mean true without a mapping, as `loose_key` gives them."""
    false_words: frozenset[Value] = NO_WORDS
    patient_words: Mapping[str, float] = field(default_factory=dict)
    """The words that a patient in a request has in place of true and false, each with its meaning as 1 or 0."""
    spans_columns: bool = False
    """Whether several columns may hold it, so that it is true when any of them is."""


@dataclass(frozen=True, kw_only=True)
class Event(Concept):
    """A past event that a chart records and a population may ask about. It implies `prior_cvd`."""


@dataclass(frozen=True, kw_only=True)
class BodySize(Concept):
    """A measurement that is read from a chart only to work out the BMI."""

    possible: tuple[float, float]
    """In the standard unit."""
    factors: Mapping[str, float]
    """From a UCUM code to the factor that gives the standard unit."""
