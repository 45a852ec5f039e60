"""Counting the codes that could not be read, without keeping anything that could identify a patient.

A sender can put anything in a code's fields. So a system or a code is kept only if it has the shape of one, and is
otherwise counted as `WITHHELD`.
"""

import re
from collections import Counter
from collections.abc import Mapping

from cardiorules.backend.unread_codes import UnreadCode
from cardiorules.clinical.fhir.chart import Chart
from cardiorules.clinical.fhir.gaps import Unread
from cardiorules.clinical.terminology.systems import ICD10_PCS, RXNORM, SNOMED
from cardiorules_service.context import caller
from cardiorules_service.counting import counting

WITHHELD = "(withheld)"

_MOST_CODES_A_CHART = 200
_LONGEST_SYSTEM = 120
_MOST_DIGITS = 6
"""In a local code. More could be a record number, a telephone number or a date."""

_OID = re.compile(r"(urn:oid:)?[0-2](\.[0-9]{1,10}){3,}")
_ADDRESS = re.compile(r"https?://[\w.-]+(:[0-9]+)?(/[\w.-]*)*|urn(:[\w.-]+)+", re.ASCII)
_OF_ONE_RECORD = re.compile(r"(?i)[/:](patient|person|encounter|mrn|uuid)s?[/:]|[0-9]{7}|[0-9a-f]{8}-[0-9a-f]{4}-")

# In a SNOMED CT concept's id, the two digits before the last are 00 or 10.
_SNOMED_ID = re.compile(r"[1-9][0-9]{2,14}[01]0[0-9]")
_EIGHT_DIGITS = re.compile(r"[0-9]{8}")
_SHAPE_BY_SYSTEM = {
    SNOMED: _SNOMED_ID,
    "https://dmd.nhs.uk": _SNOMED_ID,
    RXNORM: re.compile(r"[0-9]{1,7}"),
    "http://hl7.org/fhir/sid/ndc": re.compile(r"[0-9]{4,5}-[0-9]{3,4}(-[0-9]{1,2})?|[0-9]{11}"),
    ICD10_PCS: re.compile(r"[0-9A-HJ-NP-Z]{3,7}"),
    "http://fhir.de/CodeSystem/ifa/pzn": _EIGHT_DIGITS,
    "http://hl7.org/fhir/NamingSystem/ca-hc-din": _EIGHT_DIGITS,
}
"""The public systems whose codes have more digits than a local code may."""

_LOCAL_CODE = re.compile(r"[A-Z]{1,4}|(?=.*[0-9])[A-Za-z0-9._-]{1,16}")
_PERSONAL = re.compile(
    r"[A-Z][a-z]{2}"  # a capitalised word, as names are
    r"|[A-Za-z]{3}[^A-Za-z]+[A-Za-z]{3}"  # two words
    r"|^[0-9]+[.-]\w+[.-][0-9]+$"  # a date
    r"|^(?i:mrn?|ssn|nhs|dob|pid|pt|pat|patient|id)(?![A-Za-z])"  # the label of an identifier
)


def count_unread_in(chart: Chart) -> None:
    """Count each code that a patient's `chart` holds unread, once however many items have it."""
    if not chart.unread:
        return
    patient_id = chart.reference.rpartition("/")[2]
    items = list(dict.fromkeys(chart.unread))[:_MOST_CODES_A_CHART]
    counting().add_unread({_storable(item, patient_id): 1 for item in items})


def count_unread(amounts: Mapping[Unread, int]) -> None:
    """Count the unread items of many patients, each as often as `amounts` says."""
    if not amounts:
        return
    storable: Counter[UnreadCode] = Counter()
    for item, amount in amounts.items():
        storable[_storable(item)] += amount
    counting().add_unread(storable)


def _storable(item: Unread, patient_id: str = "") -> UnreadCode:
    system = item.system if _is_system(item.system) else WITHHELD
    code = item.code if _is_code(item.system, item.code) else WITHHELD
    if patient_id and patient_id in re.split("[/:]", system):
        system = WITHHELD
    if _holds_id(code, patient_id):
        code = WITHHELD
    return UnreadCode(caller().tenant, item.kind, system, code)


def _is_system(system: str) -> bool:
    if len(system) > _LONGEST_SYSTEM:
        return False
    if _ADDRESS.fullmatch(system) and not _OID.fullmatch(system):
        return not _OF_ONE_RECORD.search(system)
    # Some senders give a short name, such as ICD10.
    return not system or bool(_OID.fullmatch(system)) or _is_local_code(system)


def _is_code(system: str, code: str) -> bool:
    if not code:
        return True
    shape = _SHAPE_BY_SYSTEM.get(system)
    return bool(shape.fullmatch(code)) if shape else _is_local_code(code)


def _is_local_code(code: str) -> bool:
    if not _LOCAL_CODE.fullmatch(code) or _PERSONAL.search(code):
        return False
    return sum(character.isdigit() for character in code) <= _MOST_DIGITS


def _holds_id(code: str, patient_id: str) -> bool:
    """Whether the code holds the patient's id. A very short id is in many a code by chance, so must be all of it."""
    if len(patient_id) < 4:
        return bool(patient_id) and code == patient_id
    return patient_id.casefold() in code.casefold()
