"""The table from codes to what they mean, filled from the registry of concepts and then by a site."""

from collections import defaultdict
from collections.abc import Iterator
from enum import Enum

from cardiorules.clinical import code_sets
from cardiorules.clinical.concepts import ANSWERED, DIAGNOSED, HISTORY, OBSERVED, PRESCRIBED
from cardiorules.clinical.sources import Codes, FindingCodes
from cardiorules.clinical.terminology import systems

StandardCode = tuple[str, str]
"""A system and a code, both in their standard spelling."""

NONE_OF_OURS = "none"
"""Stands in a concept's place for a code that is known to mean none of them."""

FINDINGS: dict[str, FindingCodes] = {
    **{concept: source.codes for concept, source in DIAGNOSED.items()},
    **{concept: source.codes for concept, source in HISTORY.items()},
    **{concept: source.yes for concept, source in ANSWERED.items()},
}
"""The concepts that a condition or a procedure can show."""

_WITHOUT_PREFIXES = {systems.SNOMED, systems.LOINC, systems.CPT}
_LONGEST_PREFIX = 7
# Groups of ATC that hold both drugs for blood pressure and others.
_MIXED_ATC_GROUPS = ("C02", "C02K", "C03", "C10", "C10B", "C10BX")


class Sense(Enum):
    """What a code says of a concept."""

    PRESENT = "present"
    PAST = "past"
    DENIED = "denied"
    UNRELATED = "unrelated"
    """Nothing, although a shorter prefix of the code does."""


class CodeTable:
    """Codes and their meanings. An Observation's own code is kept apart from the codes that it may have as a value."""

    def __init__(self) -> None:
        self.aliases = dict(systems.STANDARD_ALIASES)
        self.observed: dict[StandardCode, set[str]] = defaultdict(set)
        self.searched: dict[str, list[tuple[str, str]]] = {}
        """For each observed concept, the systems and codes to ask an EHR for, as that EHR spells them."""
        self.drug_names: dict[StandardCode, str] = {}
        self._whole_codes: dict[StandardCode, dict[str, Sense]] = defaultdict(dict)
        self._prefixes: dict[StandardCode, dict[str, Sense]] = defaultdict(dict)
        self._too_broad = {*_listed(code_sets.TOO_BROAD), *((systems.ATC, group) for group in _MIXED_ATC_GROUPS)}
        self._mixed_groups = set(_listed(code_sets.MIXED_GROUPS))
        self._add_findings()
        self._add_drugs()
        self._add_observations()

    def standardise(self, address: str, code: str, is_procedure: bool = False) -> list[StandardCode]:
        """A system and a code as they were sent, in their standard spelling."""
        return systems.standard_codes(systems.standard_system(address, self.aliases), code, is_procedure)

    def add(self, code: StandardCode, concept: str, sense: Sense, *, as_prefix: bool = False) -> None:
        """Record what a code, or every code that starts with it, says of a concept."""
        table = self._prefixes if as_prefix else self._whole_codes
        table[code][concept] = sense

    def add_alias(self, address: str, system: str) -> None:
        """Record that a site's address stands for a standard system."""
        self.aliases[systems.address_key(address)] = system
        # An EHR finds its Observations only under the address that it gave them.
        for concept, searched in self.searched.items():
            for code in [code for listed_system, code in searched if listed_system == system]:
                self.add_searched(address, code, concept)

    def add_observed(self, address: str, code: str, concept: str) -> None:
        """Record that Observations with this code measure a concept."""
        for standard in self.standardise(address, code):
            self.observed[standard].add(concept)
        self.add_searched(address, code, concept)

    def add_searched(self, address: str, code: str, concept: str) -> None:
        """Record that a search for a concept's Observations must ask for this code."""
        searched = self.searched.setdefault(concept, [])
        if (address, code) not in searched:
            searched.append((address, code))

    def senses(self, standard: StandardCode) -> dict[str, Sense]:
        """What a code says, by concept."""
        found: dict[str, Sense] = {}
        system, code = standard
        for listed_system in _with_parent(system):
            for prefix in _prefixes_of(code):
                found |= self._prefixes.get((listed_system, prefix), {})
            found |= self._whole_codes.get((listed_system, code), {})
        return {concept: sense for concept, sense in found.items() if sense is not Sense.UNRELATED}

    def is_covered(self, standard: StandardCode) -> bool:
        """Whether a code that says nothing of our concepts is thereby known to be none of them."""
        system, code = standard
        if not systems.is_classified(system, code):
            return False
        is_too_broad = any((listed_system, code) in self._too_broad for listed_system in _with_parent(system))
        is_in_mixed_group = any((system, prefix) in self._mixed_groups for prefix in _prefixes_of(code))
        return not is_too_broad and not is_in_mixed_group

    def _add_codes(self, codes: Codes, concept: str, sense: Sense) -> None:
        for system, code in _listed(codes):
            self.add((system, code), concept, sense, as_prefix=system not in _WITHOUT_PREFIXES)

    def _add_findings(self) -> None:
        for concept, codes in FINDINGS.items():
            self._add_codes(codes, concept, Sense.PRESENT)
            self._add_codes(codes.past, concept, Sense.PAST)
            self._add_codes(codes.excepted, concept, Sense.UNRELATED)
        for concept, source in ANSWERED.items():
            self._add_codes(source.no, concept, Sense.DENIED)
        self._add_codes(code_sets.NONE_OF_OURS, NONE_OF_OURS, Sense.PRESENT)

    def _add_drugs(self) -> None:
        for concept, source in PRESCRIBED.items():
            for prefix in source.atc_prefixes:
                self.add((systems.ATC, prefix), concept, Sense.PRESENT, as_prefix=True)
            for ingredient, codes in source.ingredients.items():
                for code in codes.split():
                    self.add((systems.RXNORM, code), concept, Sense.PRESENT)
                    self.drug_names[systems.RXNORM, code] = ingredient

    def _add_observations(self) -> None:
        for concept, source in OBSERVED.items():
            for panel in source.panels:
                self.add_searched(systems.LOINC, panel, concept)
            for code in source.loinc:
                self.add_observed(systems.LOINC, code, concept)


def _prefixes_of(code: str) -> list[str]:
    """The starts of a code that a list may hold, the shortest first."""
    return [code[:length] for length in range(1, min(len(code), _LONGEST_PREFIX) + 1)]


def _with_parent(system: str) -> tuple[str, ...]:
    """The systems whose lists hold for a system's codes, the most general first."""
    return (systems.ICD10, system) if system == systems.ICD10_AM else (system,)


def _listed(codes: Codes) -> Iterator[StandardCode]:
    by_system = {
        systems.SNOMED: codes.snomed,
        systems.LOINC: codes.loinc,
        systems.ICD10: codes.icd10,
        systems.ICD10_AM: codes.icd10_am,
        systems.ICD10_PCS: codes.icd10_pcs,
        systems.ICD9: codes.icd9,
        systems.ICD9_PROCEDURES: codes.icd9_procedures,
        systems.OPS: codes.ops.upper(),
        systems.OPCS: codes.opcs,
    }
    for system, text in by_system.items():
        for code in text.split():
            yield system, code
    for entry in codes.cpt.split():
        for code in _range_of_cpt(entry):
            yield systems.CPT, code


def _range_of_cpt(entry: str) -> list[str]:
    """The codes of an entry such as `92995` or `C9600-C9608`. In a range only the last four digits vary."""
    first, _, last = entry.partition("-")
    if not last:
        return [first]
    numbers = range(int(first[1:]), int(last[1:]) + 1)
    return [f"{first[0]}{number:04d}" for number in numbers]
