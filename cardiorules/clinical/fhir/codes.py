"""The codes that stand for each concept. EHRs send narrower codes than any list has, so a site can add its own."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import orjson

from cardiorules.errors import SettingsError

LOINC, SNOMED = "http://loinc.org", "http://snomed.info/sct"
_RXNORM, _ATC = "http://www.nlm.nih.gov/research/umls/rxnorm", "http://www.whocc.no/atc"
_ICD9, _ICD10 = "http://hl7.org/fhir/sid/icd-9", "http://hl7.org/fhir/sid/icd-10"

BLOOD_PRESSURE_PANELS = ("85354-9", "55284-4")
OBSERVATIONS = {
    "total_cholesterol": ("2093-3", "14647-2", "35200-5"),
    "hdl": ("2085-9", "14646-4"),
    "ldl": ("13457-7", "18262-6", "2089-1", "22748-8", "39469-2"),
    "triglycerides": ("2571-8", "14927-8", "35217-9"),
    "glucose": ("2345-7", "2339-0", "1558-6", "14749-6", "15074-8", "14771-0"),
    "sbp": ("8480-6",),
    "dbp": ("8462-4",),
    "bmi": ("39156-5",),
    "weight": ("29463-7",),
    "height": ("8302-2",),
    "smoker": ("72166-2",),
}
OBSERVED_CONCEPT = {(LOINC, code): concept for concept, codes in OBSERVATIONS.items() for code in codes}
BODY_UNITS = {
    "weight": {"kg": 1.0, "g": 0.001, "[lb_av]": 0.45359237},
    "height": {"m": 1.0, "cm": 0.01, "[in_i]": 0.0254},
}
UCUM_SPELLINGS = {"mm[hg]": "mmHg", "mm hg": "mmHg", "kg/m^2": "kg/m2", "kg/m\N{SUPERSCRIPT TWO}": "kg/m2"}

SMOKING = {
    **dict.fromkeys(["449868002", "428041000124106", "428071000124103", "428061000124105", "77176002"], 1.0),
    **dict.fromkeys(["8517006", "266919005"], 0.0),
}

# SNOMED CT codes, then ICD-10 prefixes without their dot, then those of ICD-9 after `9:`.
_FINDINGS = {
    "diabetes": "44054006 46635009 73211009 127013003 422034002 368581000119106 1551000119108 1501000119109 "
    "90781000119102 157141000119108 E08 E09 E10 E11 E12 E13 E14 9:249 9:250",
    "hypertension": "38341003 59621000 I10 I11 I12 I13 I15 9:401 9:402 9:403 9:404 9:405",
    "mi": "22298006 57054005 401303003 401314000 399211009 I21 I22 I252 9:410 9:412",
    "pci": "415070008 Z955 Z9861 9:V4582",
    "cabg": "232717009 399261000 Z951 9:V4581",
    "prior_cvd": "53741008 414545008 413838009 194828000 230690007 422504002 432504007 266257000 84114007 88805009 "
    "63491006 399957001 I20 I23 I24 I25 I50 I60 I61 I63 I64 I69 G45 Z8673 I702 I739 "
    "9:411 9:413 9:414 9:428 9:430 9:431 9:433 9:434 9:435 9:436 9:438 9:4402 9:4439 9:V1254",
    "smoker": " ".join(code for code, smokes in SMOKING.items() if smokes),
}
_DRUGS = """
    benazepril:18867 captopril:1998 enalapril:3827 fosinopril:50166 lisinopril:29046 moexipril:30131 perindopril:54552
    quinapril:35208 ramipril:35296 trandolapril:38454 azilsartan:1091643 candesartan:214354 eprosartan:83515
    irbesartan:83818 losartan:52175 olmesartan:321064 telmisartan:73494 valsartan:69749 aliskiren:325646
    amlodipine:17767 felodipine:4316 isradipine:33910 lercanidipine:135056 nicardipine:7396 nifedipine:7417
    nisoldipine:7435 diltiazem:3443 verapamil:11170 hydrochlorothiazide:5487 chlorothiazide:2396 chlorthalidone:2409
    chlortalidone: bendroflumethiazide: indapamide:5764 metolazone:6916 acebutolol:149 atenolol:1202 bisoprolol:19484
    carvedilol:20352 labetalol:6185 metoprolol:6918 nadolol:7226 nebivolol:31555 propranolol:8787 clonidine:2599
    methyldopa:6876 moxonidine:30257 doxazosin:49276 prazosin:8629 terazosin:37798 hydralazine:5470 minoxidil:6984
    furosemide:4603 bumetanide:1808 torsemide:38413 spironolactone:9997
"""
_ATC_PREFIXES = ("C02A", "C02C", "C02D", "C03A", "C03B", "C03C", "C03D", "C03E", "C07", "C08", "C09")
_NOT_SYSTEMIC = {"topical", "ophthalmic", "eye", "foam", "cream", "ointment", "scalp"}
_DISEASE_WORDS = re.compile(
    r"myocardial infarct|heart attack|\bn?stemi\b|angina|coronary (artery|heart)|heart failure|(?<!heat )\bstroke"
)
_NOT_THE_PATIENTS = re.compile(r"\b(no|not|without|family|risk|screening|rule[d ]*out)\b")


def is_readable(codings: list[tuple[str, str]]) -> bool:
    return any(system.startswith((SNOMED, _ICD9, _ICD10)) for system, _ in codings)


def names_cardiovascular_disease(text: str) -> bool:
    return bool(_DISEASE_WORDS.search(text.lower())) and not _NOT_THE_PATIENTS.search(text.lower())


@dataclass(frozen=True)
class CodeLists:
    findings: dict[str, frozenset[str]]
    drug_names: frozenset[str]
    drug_codes: dict[str, str]

    def findings_of(self, codings: list[tuple[str, str]]) -> list[str]:
        keys = set()
        for system, code in codings:
            if system == SNOMED and code.isdigit():
                keys.add(code)
            elif system.startswith(_ICD10) and not system.endswith("pcs") and code[:1].isalpha():
                bare = code.replace(".", "").upper()[:8]
                keys.update(bare[:length] for length in range(3, len(bare) + 1))
            elif system.startswith(_ICD9) and len(code.partition(".")[0]) >= 3:
                # Procedures have two digits before the dot.
                keys.update(f"9:{code.replace('.', '').upper()[:length]}" for length in (3, 4, 5))
        return [concept for concept, codes in self.findings.items() if not codes.isdisjoint(keys)]

    def blood_pressure_drug(self, codings: list[tuple[str, str]], names: str) -> str | None:
        """Orders carry product codes, not ingredient codes, so the ingredient's name is the surest sign."""
        words = set(re.findall(r"[a-z]+", names.lower()))
        if words & _NOT_SYSTEMIC:
            return None
        found = sorted(words & self.drug_names)
        found += [self.drug_codes[code] for system, code in codings if system == _RXNORM and code in self.drug_codes]
        found += [f"ATC {code[:3]}" for system, code in codings if system == _ATC and code.startswith(_ATC_PREFIXES)]
        return found[0] if found else None


@cache
def code_lists(additions: Path | None) -> CodeLists:
    """`additions` is a JSON object from a finding, or `treated_bp`, to further codes or drug names."""
    try:
        added = orjson.loads(additions.read_bytes()) if additions else {}
        drugs = {word.lower() for word in added.pop("treated_bp", [])}
        findings = {concept: frozenset(codes.split()) for concept, codes in _FINDINGS.items()}
        findings |= {
            concept: findings[concept] | {code.replace(".", "").upper() for code in codes}
            for concept, codes in added.items()
        }
    except (OSError, ValueError, KeyError, AttributeError, TypeError) as error:
        shape = f"an object from {', '.join(_FINDINGS)} or treated_bp to a list of strings"
        raise SettingsError(f"CARDIORULES_FHIR_CODES must name a JSON file with {shape}: {error!r}") from None
    pairs = [entry.split(":") for entry in _DRUGS.split()]
    by_code = {code: name for name, code in pairs if code} | {
        word: f"RxNorm {word}" for word in drugs if word.isdigit()
    }
    return CodeLists(findings, frozenset({name for name, _ in pairs} | drugs), by_code)
