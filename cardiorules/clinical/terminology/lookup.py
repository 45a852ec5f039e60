"""Looking up the concept that a code stands for.

The codes come from the registry of concepts. EHRs send narrower codes than any list has, so a site can add its own.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import orjson

from cardiorules.clinical.concepts import ANSWERED, DIAGNOSED, EVENTS, HISTORY, OBSERVED, PRESCRIBED
from cardiorules.clinical.sources import FindingCodes
from cardiorules.clinical.terminology.systems import LOINC
from cardiorules.clinical.terminology.terms import Drug, DrugReading, FindingReading, Shown, Term
from cardiorules.errors import SettingsError

Coding = tuple[str, str]
SNOMED = "http://snomed.info/sct"
_RXNORM = "http://www.nlm.nih.gov/research/umls/rxnorm"
_ATC = "http://www.whocc.no/atc"
_ICD9 = "http://hl7.org/fhir/sid/icd-9"
_ICD10 = "http://hl7.org/fhir/sid/icd-10"

OBSERVED_CONCEPT = {(LOINC, code): concept for concept, source in OBSERVED.items() for code in source.loinc}
"""From the coding of an Observation to the concept that it measures."""

_FINDINGS = {
    **{concept: source.codes for concept, source in DIAGNOSED.items()},
    **{event: HISTORY[event].codes for event in EVENTS},
    **{concept: source.codes for concept, source in HISTORY.items() if concept not in EVENTS},
    **{concept: FindingCodes(snomed=source.yes) for concept, source in ANSWERED.items()},
}
_DRUGS = PRESCRIBED["treated_bp"]
_NOT_SYSTEMIC = {"topical", "ophthalmic", "eye", "foam", "cream", "ointment", "scalp"}
_DISEASE_WORDS = re.compile(
    r"myocardial infarct|heart attack|\bn?stemi\b|angina|coronary (artery|heart)|heart failure|(?<!heat )\bstroke"
)
_NOT_THE_PATIENTS = re.compile(r"\b(no|not|without|family|risk|screening|rule[d ]*out)\b")


def is_readable(codings: list[Coding]) -> bool:
    """Whether any of a Condition's codings is in a system that the lists cover."""
    return any(system.startswith((SNOMED, _ICD9, _ICD10)) for system, _ in codings)


def names_cardiovascular_disease(text: str) -> bool:
    """Whether a Condition's text names such a disease, and does not deny it or give it to somebody else."""
    text = text.lower()
    return bool(_DISEASE_WORDS.search(text)) and not _NOT_THE_PATIENTS.search(text)


@dataclass(frozen=True)
class Terminology:
    """The codes of findings and of blood-pressure drugs, with a site's additions."""

    findings: dict[str, frozenset[str]]
    """From a concept to its keys: SNOMED CT codes, ICD-10 prefixes, and ICD-9 prefixes after `9:`."""
    drug_names: frozenset[str]
    drug_codes: dict[str, str]
    """From an RxNorm code to the name that is shown for it."""

    def finding(self, term: Term, is_procedure: bool = False) -> FindingReading:
        """Read the code of a Condition or a Procedure."""
        codings = [(code.system, code.code) for code in term.codes]
        concepts = self.findings_of(codings)
        if "prior_cvd" not in concepts and any(event in concepts for event in EVENTS):
            concepts.append("prior_cvd")
        if concepts or is_procedure or is_readable(codings):
            return FindingReading(tuple(Shown(concept) for concept in concepts))
        if any(names_cardiovascular_disease(text) for text in (term.text, *(code.display for code in term.codes))):
            return FindingReading((Shown("prior_cvd", by_wording=True),))
        return FindingReading(unread=tuple(codings) or (("", ""),))

    def drug(self, drug: Drug) -> DrugReading:
        """Read a medicine."""
        terms = (*drug.products, *drug.ingredients)
        codes = [code for term in terms for code in term.codes]
        codings = [(code.system, code.code) for code in codes]
        names = [*(term.text for term in terms), *(code.display for code in codes)]
        name = self.blood_pressure_drug(codings, " ".join(names))
        return DrugReading(name, () if name or any(names) else tuple(codings) or (("", ""),))

    def observed(self, term: Term) -> tuple[str, ...]:
        """The concepts that an Observation, or a component of one, measures."""
        return tuple({OBSERVED_CONCEPT[code[:2]] for code in term.codes if code[:2] in OBSERVED_CONCEPT})

    def answer(self, concept: str, term: Term) -> bool | None:
        """What a coded answer says of a concept, or None if it does not say."""
        answers = {code.code for code in term.codes if code.system == SNOMED}
        says_yes = not answers.isdisjoint(ANSWERED[concept].yes)
        says_no = not answers.isdisjoint(ANSWERED[concept].no)
        return None if says_yes == says_no else says_yes

    def query_codes(self, concept: str) -> list[tuple[str, str]]:
        """The systems and codes under which to search for Observations of a concept."""
        source = OBSERVED[concept]
        return [(LOINC, code) for code in (*source.panels, *source.loinc)]

    def findings_of(self, codings: list[Coding]) -> list[str]:
        """The concepts that the codings of a Condition or a Procedure stand for."""
        keys: set[str] = set()
        for system, code in codings:
            keys.update(_keys_of_coding(system, code))
        return [concept for concept, known_keys in self.findings.items() if not known_keys.isdisjoint(keys)]

    def blood_pressure_drug(self, codings: list[Coding], names: str) -> str | None:
        """The name of the drug if it lowers blood pressure, or else None.

        Orders carry product codes, not ingredient codes, so the ingredient's name is the surest sign.

        Args:
            codings: The drug's codings.
            names: All that the order says of the drug in words.
        """
        words: set[str] = set(re.findall(r"[a-z]+", names.lower()))
        if words & _NOT_SYSTEMIC:
            return None
        if ingredients := words & self.drug_names:
            return min(ingredients)
        for system, code in codings:
            if system == _RXNORM and code in self.drug_codes:
                return self.drug_codes[code]
        for system, code in codings:
            if system == _ATC and code.startswith(_DRUGS.atc_prefixes):
                return f"ATC {code[:3]}"
        return None


def _bare(code: str) -> str:
    return code.replace(".", "").upper()


def _keys_of_coding(system: str, code: str) -> list[str]:
    """The keys under which a list may hold a code. For ICD, they are the code's prefixes."""
    if system == SNOMED and code.isdigit():
        return [code]
    if system.startswith(_ICD10) and not system.endswith("pcs") and code[:1].isalpha():
        bare = _bare(code)[:8]
        return [bare[:length] for length in range(3, len(bare) + 1)]
    # ICD-9 procedures have only two digits before the dot.
    if system.startswith(_ICD9) and len(code.partition(".")[0]) >= 3:
        bare = _bare(code)
        return [f"9:{bare[:length]}" for length in (3, 4, 5)]
    return []


def _keys_of_finding(codes: FindingCodes) -> frozenset[str]:
    icd9_keys = [f"9:{prefix}" for prefix in codes.icd9]
    return frozenset([*codes.snomed, *codes.icd10, *icd9_keys])


def with_additions(additions: Path | None) -> Terminology:
    """The built-in lists, with a site's additions.

    Args:
        additions: A JSON file with an object from a finding, or `treated_bp`, to further codes or drug names.

    Raises:
        SettingsError: The file cannot be read, or has another shape.
    """
    findings = {concept: _keys_of_finding(codes) for concept, codes in _FINDINGS.items()}
    try:
        added = orjson.loads(additions.read_bytes()) if additions else {}
        added_drugs = {word.lower() for word in added.pop("treated_bp", [])}
        for concept, codes in added.items():
            findings[concept] |= {_bare(code) for code in codes}
    except (OSError, ValueError, KeyError, AttributeError, TypeError) as error:
        shape = f"an object from {', '.join(_FINDINGS)} or treated_bp to a list of strings"
        raise SettingsError(f"CARDIORULES_FHIR_CODES must name a JSON file with {shape}: {error!r}") from None
    drug_names = frozenset(_DRUGS.ingredients) | added_drugs
    drug_codes = {code: name for name, code in _DRUGS.ingredients.items() if code}
    drug_codes |= {word: f"RxNorm {word}" for word in added_drugs if word.isdigit()}
    return Terminology(findings, drug_names, drug_codes)
