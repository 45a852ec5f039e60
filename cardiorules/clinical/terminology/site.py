"""Loading the terminology, with what a site adds in the file that `CARDIORULES_FHIR_CODES` names."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from cardiorules.clinical.concepts import ANSWERED, EVENTS, OBSERVED, PRESCRIBED
from cardiorules.clinical.terminology import systems, words
from cardiorules.clinical.terminology.code_table import FINDINGS, NONE_OF_OURS, CodeTable, Sense, StandardCode
from cardiorules.clinical.terminology.drugs import read_drug_name
from cardiorules.clinical.terminology.lookup import Terminology
from cardiorules.clinical.terminology.terms import Code
from cardiorules.clinical.terminology.value_sets import SiteFileError, codes_at, read_json
from cardiorules.clinical.terminology.wording import clarity_of, shown_by_name
from cardiorules.errors import SettingsError

_LOINC_CODE = re.compile(r"[0-9]+-[0-9]")
_PANELS = "blood_pressure_panel"
_MEANINGS = {
    **{concept: (concept, Sense.PRESENT) for concept in (*FINDINGS, *PRESCRIBED, NONE_OF_OURS)},
    "former_smoker": ("smoker", Sense.PAST),
    "never_smoker": ("smoker", Sense.DENIED),
}
"""From a key of the file to what its codes say, as those of a condition, a procedure, a drug or an answer."""
_MEASURES = {**{concept: concept for concept in OBSERVED if concept not in ANSWERED}, "smoking_status": "smoker"}
"""From a key of the file to the concept that Observations with its codes measure."""
_KEYS = (*_MEANINGS, *_MEASURES, _PANELS)


@cache
def load_terminology(site_file: Path | None) -> Terminology:
    """The built-in terminology, with a site's additions.

    Args:
        site_file: A JSON file of codes, value sets and aliases of code systems, as the manual describes it.

    Raises:
        SettingsError: That file, or one that it names, cannot be read or has another shape.
    """
    # The word lists and the patterns are made on first use, which should not be a patient's request.
    clarity_of("asthma", is_procedure=False)
    read_drug_name("aspirin tablet, chewable")
    if site_file is None:
        return Terminology(CodeTable())
    try:
        return _Additions(site_file).terminology()
    except SiteFileError as error:
        raise SettingsError(f"CARDIORULES_FHIR_CODES: {error}") from None


class _Additions:
    """A site's file, being added to the built-in codes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.table = CodeTable()
        self.drug_names: list[str] = []

    def terminology(self) -> Terminology:
        content = self._object(read_json(self.path), "its content")
        if "resourceType" in content:
            raise SiteFileError(f"{self.path} is a FHIR resource. Name it under `value_sets` in a file of your own.")
        # The aliases come first, since the codes may be written under them.
        for address, system in self._object(content.pop("systems", {}), "`systems`").items():
            self._add_alias(address, system)
        for key, paths in self._object(content.pop("value_sets", {}), "`value_sets`").items():
            for path in self._texts(key, [paths] if isinstance(paths, str) else paths):
                for code in codes_at(self.path.parent / path):
                    self._add_code(key, code)
        for key, entries in content.items():
            for entry in self._texts(key, entries):
                self._add_entry(key, entry.strip())
        return Terminology(self.table, self.drug_names)

    def _object(self, value: Any, place: str) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise SiteFileError(f"In {self.path}, {place} must be a JSON object.")
        return value

    def _texts(self, key: str, value: Any) -> list[str]:
        if key not in _KEYS:
            raise SiteFileError(f"In {self.path}, {key!r} is not a concept. The concepts are {', '.join(_KEYS)}.")
        if not isinstance(value, list) or not all(isinstance(one, str) and one.strip() for one in value):
            raise SiteFileError(f"In {self.path}, {key!r} must have a list of strings, none of them empty.")
        return value

    def _add_alias(self, address: str, system: Any) -> None:
        known = sorted(set(systems.STANDARD_ALIASES.values()))
        standard = systems.standard_system(system, systems.STANDARD_ALIASES) if isinstance(system, str) else None
        if standard not in known:
            raise SiteFileError(f"In {self.path}, the system {address!r} must stand for one of {', '.join(known)}.")
        self.table.add_alias(address, standard)

    def _add_entry(self, key: str, entry: str) -> None:
        """Add `system|code`, or a bare code or name, whose system follows from its key and its form."""
        address, bar, code = entry.rpartition("|")
        if address and code:
            self._add_code(key, Code(address, code))
        elif key not in _MEANINGS and _LOINC_CODE.fullmatch(entry):
            self._add_code(key, Code(systems.LOINC, entry))
        elif bar or key not in _MEANINGS:
            raise self._unknown_form(key, entry)
        elif key in PRESCRIBED and entry.isdigit():
            self._add_code(key, Code(systems.RXNORM, entry))
        elif key in PRESCRIBED:
            self.drug_names.append(words.plain(entry))
        elif entry.isdigit():
            self._add_code(key, Code(systems.SNOMED, entry))
        else:
            self._add_icd_prefix(key, entry)

    def _add_icd_prefix(self, key: str, entry: str) -> None:
        system = systems.ICD9 if entry[0].isdigit() else systems.ICD10
        for standard in self.table.standardise(system, entry.removeprefix("9:")):
            if not systems.is_classified(*standard):
                raise self._unknown_form(key, entry)
            self.table.add(standard, _MEANINGS[key][0], self._sense(key, standard, ""), as_prefix=True)

    def _unknown_form(self, key: str, entry: str) -> SiteFileError:
        return SiteFileError(f"In {self.path}, {entry!r} under {key!r} has no known form. Write it as `system|code`.")

    def _add_code(self, key: str, code: Code) -> None:
        if key in _MEASURES:
            self.table.add_observed(code.system, code.code, _MEASURES[key])
        elif key == _PANELS:
            for concept, source in OBSERVED.items():
                if source.panels:
                    self.table.add_searched(code.system, code.code, concept)
        else:
            concept, _ = _MEANINGS[key]
            for standard in self.table.standardise(code.system, code.code):
                self.table.add(standard, concept, self._sense(key, standard, code.display))

    def _sense(self, key: str, code: StandardCode, display: str) -> Sense:
        """What a code under a key says. A value set of infarctions holds the old ones too, and they stay past."""
        concept, sense = _MEANINGS[key]
        if concept not in EVENTS:
            return sense
        worded = shown_by_name(display[: words.LONGEST_NAME])
        is_worded_past = any(shown.concept == concept and shown.is_past for shown in worded)
        return Sense.PAST if is_worded_past or self.table.senses(code).get(concept) is Sense.PAST else sense
