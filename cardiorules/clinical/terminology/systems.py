"""Code systems: the spellings of their addresses, and the form of their codes."""

import re
from collections.abc import Mapping

LOINC = "http://loinc.org"
SNOMED = "http://snomed.info/sct"
RXNORM = "http://www.nlm.nih.gov/research/umls/rxnorm"
ATC = "http://www.whocc.no/atc"
ICD10 = "http://hl7.org/fhir/sid/icd-10"
"""ICD-10 and its national forms, which share their categories."""
ICD10_AM = "http://hl7.org/fhir/sid/icd-10-am"
ICD10_PCS = "http://www.cms.gov/Medicare/Coding/ICD10"
ICD9 = "http://hl7.org/fhir/sid/icd-9-cm"
ICD9_PROCEDURES = "http://www.cms.gov/Medicare/Coding/ICD9"
CPT = "http://www.ama-assn.org/go/cpt"
"""CPT and HCPCS, which has CPT as its first level."""
OPS = "http://fhir.de/CodeSystem/bfarm/ops"
OPCS = "https://fhir.hl7.org.uk/CodeSystem/OPCS-4"
CDT = "http://www.ada.org/cdt"
"""Dental procedures."""
CVX = "http://hl7.org/fhir/sid/cvx"
"""Vaccines."""

_HL7_OID = "2.16.840.1.113883.6"
_SPELLINGS = {
    LOINC: f"{_HL7_OID}.1 loinc ln",
    SNOMED: f"{_HL7_OID}.96 snomed.info snomed snomedct snomed-ct sct",
    RXNORM: f"{_HL7_OID}.88 rxnorm",
    ATC: f"{_HL7_OID}.73 atc whocc.no/atc_ddd_index atcddd.fhi.no fhir.de/codesystem/bfarm/atc "
    "fhir.de/codesystem/dimdi/atc",
    ICD10: f"{_HL7_OID}.3 {_HL7_OID}.90 {_HL7_OID}.94 {_HL7_OID}.3.2 icd10 icd-10 icd10cm icd-10-cm i10 "
    "fhir.de/codesystem/bfarm/icd-10-gm fhir.de/codesystem/dimdi/icd-10-gm id.who.int/icd/release/10 "
    "fhir.infoway-inforoute.ca/codesystem/icd10ca terminology.hl7.org/codesystem/icd10 "
    "terminology.hl7.org/codesystem/icd10ca terminology.hl7.org/codesystem/icd10cm "
    "smt.esante.gouv.fr/terminologie-cim-10",
    ICD10_AM: f"{_HL7_OID}.135 icd10am icd-10-am",
    ICD10_PCS: f"{_HL7_OID}.4 icd10pcs icd-10-pcs hl7.org/fhir/sid/icd-10-pcs terminology.hl7.org/codesystem/icd10pcs",
    ICD9: f"{_HL7_OID}.103 {_HL7_OID}.2 {_HL7_OID}.42 icd9 icd-9 icd9cm icd-9-cm hl7.org/fhir/sid/icd-9 "
    "hl7.org/fhir/sid/icd-9-cm/diagnosis terminology.hl7.org/codesystem/icd9 terminology.hl7.org/codesystem/icd9cm",
    ICD9_PROCEDURES: f"{_HL7_OID}.104 hl7.org/fhir/sid/icd-9-cm/procedure",
    CPT: f"{_HL7_OID}.12 {_HL7_OID}.14 {_HL7_OID}.285 cpt cpt4 cpt-4 hcpcs nlm.nih.gov/research/umls/hcpcs "
    "cms.gov/medicare/coding/hcpcsreleasecodesets terminology.hl7.org/codesystem/hcpcs "
    "terminology.hl7.org/codesystem/hcpcs-all-codes",
    OPS: "ops fhir.de/codesystem/dimdi/ops",
    OPCS: "opcs opcs4 opcs-4 fhir.nhs.uk/id/opcs-4 fhir.hl7.org.uk/id/opcs-4",
    CDT: f"{_HL7_OID}.13 cdt ada.org/cdt",
    CVX: "2.16.840.1.113883.12.292 cvx",
}
_SCHEME = re.compile(r"^(https?://(www\.)?|urn:oid:)")
# An address that goes on to name an edition or a national form.
_FAMILIES = {"snomed.info/sct/": SNOMED, "hl7.org/fhir/sid/icd-10": ICD10, "hl7.org/fhir/sid/icd-9": ICD9}

_ICD10_CODE = re.compile(r"[A-Z][0-9][0-9A-Z]{1,5}")
_FORMS = {
    ICD10: _ICD10_CODE,
    ICD10_AM: _ICD10_CODE,
    ICD10_PCS: re.compile(r"[0-9B-DF-HX][0-9A-HJ-NP-Z]{6}"),
    ICD9: re.compile(r"[0-9]{3,5}|V[0-9]{2,4}|E[089][0-9]{2,3}"),
    ICD9_PROCEDURES: re.compile(r"[0-9]{2,4}"),
    CPT: re.compile(r"[0-9]{4}[0-9FMTU]|[A-V][0-9]{4}"),
    OPS: re.compile(r"[135689]-[0-9]{2}[0-9A-Z]{1,3}"),
    OPCS: re.compile(r"[A-HJ-Z][0-9]{2,3}"),
    CDT: re.compile(r"D[0-9]{4}"),
    CVX: re.compile(r"[0-9]{1,3}"),
    ATC: re.compile(r"[ABDGHJLMNPRSV]([0-9]{2}([A-Z]([A-Z]([0-9]{2})?)?)?)?|C[0-9]{2}([A-Z]([A-Z]([0-9]{2})?)?)?"),
}
"""The classifications that are covered wholly, each with the form of its codes."""

_ICD_MARKS = re.compile(r"[.*!+\N{DAGGER}]|-$")
_ICD9_PROCEDURE = re.compile(r"[0-9]{2}\.[0-9]{1,2}")
_UNDOTTED_ICD9_PROCEDURE = re.compile(r"[0-9]{2,4}")


def address_key(address: str) -> str:
    """A system's address without what varies between senders: case, scheme, version and a closing slash."""
    unversioned = address.partition("|")[0]
    return _SCHEME.sub("", unversioned.strip().lower()).rstrip("/")


STANDARD_ALIASES = {
    address_key(spelling): system
    for system, spellings in _SPELLINGS.items()
    for spelling in (system, *spellings.split())
}


def standard_system(address: str, aliases: Mapping[str, str]) -> str:
    """The system at an address: one of the constants above, or else the address's key."""
    key = address_key(address)
    if key in aliases:
        return aliases[key]
    for start, system in _FAMILIES.items():
        if key.startswith(start):
            return system
    return key


def standard_codes(system: str, code: str, is_procedure: bool) -> list[tuple[str, str]]:
    """A code as the lists spell it, with its system. ICD-10 may join two codes, as in `E11.3+ H36.0*`.

    Args:
        system: A result of `standard_system`.
        code: The code as it was sent.
        is_procedure: Whether it names a procedure, since one address may serve ICD's diagnoses and its procedures.
    """
    code = code.strip()
    if system not in _FORMS:
        return [(system, code)]
    code = code.upper()
    if system == CPT:
        return [(system, code.partition("-")[0])]  # A modifier may follow.
    if system == ICD9 and _is_icd9_procedure(code, is_procedure):
        system = ICD9_PROCEDURES
    bare_codes = [_ICD_MARKS.sub("", part) for part in code.split()]
    if system == ICD10 and is_procedure and "." not in code and is_classified(ICD10_PCS, code):
        system = ICD10_PCS
    # The German form adds single letters for the side and the certainty.
    return [(system, bare) for bare in bare_codes if len(bare) > 1] or [(system, code)]


def _is_icd9_procedure(code: str, is_procedure: bool) -> bool:
    if _ICD9_PROCEDURE.fullmatch(code):
        return True
    return is_procedure and bool(_UNDOTTED_ICD9_PROCEDURE.fullmatch(code))


def is_classified(system: str, code: str) -> bool:
    """Whether a standard code is a well-formed one of a classification that is covered wholly."""
    return system in _FORMS and bool(_FORMS[system].fullmatch(code))
