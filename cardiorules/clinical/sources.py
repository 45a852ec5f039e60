"""The ways in which a patient's chart supplies a concept, each with the codes that it is found by."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class FindingCodes:
    """The codes of a diagnosis or a procedure. ICD codes are prefixes, written without their dot."""

    snomed: tuple[str, ...] = ()
    icd10: tuple[str, ...] = ()
    icd9: tuple[str, ...] = ()


@dataclass(frozen=True)
class Demographic:
    """A part of the Patient resource itself."""

    element: str
    """The name of the element, or the URL of the extension."""


@dataclass(frozen=True, kw_only=True)
class Observed:
    """An Observation. The newest usable one gives the value."""

    loinc: tuple[str, ...]
    panels: tuple[str, ...] = ()
    """The LOINC codes of panels that hold it as a component."""
    prefetch_key: str | None = None
    """The key under which an EHR sends it to a CDS service, where that is not the concept's name."""


@dataclass(frozen=True, kw_only=True)
class Answered(Observed):
    """An Observation whose value is a coded answer. An active Condition stands in where there is no answer."""

    yes: tuple[str, ...]
    """The SNOMED CT codes that mean yes, as an answer or as a Condition."""
    no: tuple[str, ...]


@dataclass(frozen=True)
class Diagnosed:
    """A Condition that holds until it is resolved."""

    codes: FindingCodes


@dataclass(frozen=True)
class History:
    """A Condition or a Procedure that holds for life: a resolved infarction is still a past event."""

    codes: FindingCodes
    among_procedures: bool = False
    """Whether ruling it out takes the whole list of procedures, as well as that of conditions."""


@dataclass(frozen=True)
class Prescribed:
    """A current order for a drug, or a statement that the patient takes one."""

    ingredients: Mapping[str, str | None]
    """From an ingredient's name to its RxNorm code, where it has one."""
    atc_prefixes: tuple[str, ...]


Source = Demographic | Observed | Diagnosed | History | Prescribed
