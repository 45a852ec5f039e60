"""The ways in which a patient's chart supplies a concept, each with the codes that it is found by."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Codes:
    """Codes in each system, parted by spaces. Those of ICD, OPS and OPCS are prefixes, written without their dot."""

    snomed: str = ""
    loinc: str = ""
    icd10: str = ""
    icd10_am: str = ""
    """What the Australian form adds to ICD-10."""
    icd10_pcs: str = ""
    icd9: str = ""
    icd9_procedures: str = ""
    cpt: str = ""
    """CPT and HCPCS codes, or ranges such as `33510-33536`."""
    ops: str = ""
    """Germany's procedures."""
    opcs: str = ""
    """The United Kingdom's procedures, OPCS-4."""


@dataclass(frozen=True, kw_only=True)
class FindingCodes(Codes):
    """The codes of a diagnosis or a procedure. Where several prefixes fit a code, the longest decides."""

    past: Codes = Codes()
    """The codes that recall it, as "history of" does."""
    excepted: Codes = Codes()
    """The codes under its prefixes that mean something else."""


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

    yes: FindingCodes
    """The codes that mean yes, as an answer or as a Condition. Its past codes mean no."""
    no: Codes
    """The answers that mean no, and always did."""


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

    ingredients: Mapping[str, str]
    """From an ingredient's name to its RxNorm codes and those of its common products, parted by spaces."""
    brands: Mapping[str, str]
    """From an ingredient's name to the brands that hold it, parted by spaces."""
    atc_prefixes: tuple[str, ...]


Source = Demographic | Observed | Diagnosed | History | Prescribed
