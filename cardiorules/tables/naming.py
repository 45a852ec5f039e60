"""What a column's name says about it."""

import re
from functools import lru_cache

from cardiorules.clinical.concepts import COLUMN_CONCEPTS, QUANTITIES

_A_NUMBER = "(id|identifier|no|nr|num|number|key|ref)"
_A_PATIENT = "(patient|pat|pt|subject|subj|person|participant)"
_PATIENT_ID = re.compile(
    rf"(unique|anon|pseudo)?{_A_PATIENT}({_A_NUMBER}|code|uid|uuid|mrn)|(id|no|nr|num){_A_PATIENT}|rand{_A_NUMBER}"
    rf"|(nhs|chi|medicalrecord|socialsecurity){_A_NUMBER}|mrn|ssn|usubjid|seqn"
    r"|patienten(id|nr|nummer)|personnummer|idpa[cz]iente|pesel"
)
_POSSIBLE_PATIENT_ID = re.compile(rf"(study|record|rand)({_A_NUMBER}|code)|patient|subject|participant|[pe]?id")
_FULL_NAME = re.compile(rf"{_A_PATIENT}?(full)?name|nameof{_A_PATIENT}")
_PERSONAL = re.compile(
    rf"{_A_PATIENT}?((first|last|given|family|middle|maiden|sur|fore|f|l)name|initials|nextofkin"
    r"|(home|street|email)?address|street|e?mail|(tele)?phone(no|number)?|mobile(no|number)|postcode|passport)"
    rf"|{_A_PATIENT}(full)?name|fullname|(vor|nach|familien|patienten)name|pr[eé]nom|nom(de)?(famille)?|apellidos?"
    r"|cognome|sobrenome|(voor|achter)naam|(för|efter)namn|nazwisko|tel[eé]fono?|téléphone|adresse|anschrift"
    r"|direcci[oó]n|фио|фамилия|имя|(患者)?(姓名|氏名)"
)
_DEFAULT_NAME = re.compile(r"column1|unnamed\d*|x|1|level0|index(level0)?|rownames?|obs|sno|slno|srno|no|nr|")

_ID_WORDS = {"id", "uuid", "guid", "identifier"}
_NUMBERING_WORDS = {"index", "idx", "row", "record", "unnamed", "key", "serial", "case", "ref"}
_GROUP_WORDS = {
    *("site", "centre", "center", "hospital", "hosp", "clinic", "ward", "unit", "practice", "facility", "institution"),
    *("surgeon", "doctor", "physician", "operator", "provider", "consultant", "cardiologist", "nurse", "gp"),
    *("pair", "match", "matched", "matching", "set", "stratum", "strata", "subclass", "block", "cluster", "group"),
    *("family", "twin", "household", "trial", "arm", "batch"),
    *("region", "country", "county", "state", "district", "city"),
}
_CODE_WORDS = {
    *("code", "cd", "zip", "postcode", "postal", "icd", "dx", "diag", "diagnosis", "cause", "procedure", "proc"),
    *("drg", "cpt", "opcs", "atc", "ndc", "fips", "type", "category", "class", "room", "bed", "item", "drug", "time"),
}
_NOTE_WORDS = {
    *("comment", "comments", "note", "notes", "remark", "remarks", "freetext", "narrative", "specify", "memo"),
    *("bemerkung", "bemerkungen", "kommentar", "freitext", "commentaire", "commentaires", "remarques"),
    *("comentarios", "observaciones", "opmerkingen", "примечание", "备注"),
}
_DATE_WORDS = {
    *("date", "dob", "dod", "birthdate", "birthday", "born", "dt", "datetime", "timestamp"),
    *("datum", "geburtsdatum", "geboortedatum", "fecha", "дата"),
}
_EVENT_WORDS = {"admitted", "admission", "discharged", "enrolled", "birth"}
_AMOUNT_WORDS = {
    *("cost", "costs", "charge", "charges", "price", "fee", "bill", "paid", "payment", "amount", "income", "salary"),
    *("wage", "usd", "eur", "gbp", "count", "platelets", "plt", "wbc", "ck", "cpk", "kinase", "phosphokinase", "bnp"),
    *("probnp", "ntprobnp", "troponin", "steps", "weight", "height", "volume", "dose", "score", "rate", "hr", "age"),
    *("pulse", "year", "product", "population", "days", "minutes", "seconds", "duration", "los", "ef", "lvef", "egfr"),
    *("stay", "alter", "âge", "edad", "idade", "leeftijd", "tage", "jours", "días", "dias", "kosten", "coût", "coste"),
}
_CONCEPT_KEYS = {key for concept in COLUMN_CONCEPTS.values() for key in concept.column_names}
_QUANTITY_KEYS = {key for quantity in QUANTITIES.values() for key in quantity.column_names}


@lru_cache(maxsize=2**15)
def name_words(name: str) -> list[str]:
    """The words of a column's name, in lower case: `sysBP (mmHg)` has sys, bp, mm and hg."""
    return [word.casefold() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\WA-Z\d_]+|\d+", name)]


def name_key(name: str) -> str:
    """A column's name in lower case and without separators: `Sys_BP` is `sysbp`."""
    return "".join(name_words(name))


def names_a_patient(name: str) -> bool:
    """Whether the name can only be that of a patient's identifier, as `patient_id` and `MRN` are."""
    return _PATIENT_ID.fullmatch(name_key(name)) is not None


def may_name_a_patient(name: str) -> bool:
    """Whether the name is usual for a patient's identifier but has other uses, as `study_code` and `patient` have."""
    return _POSSIBLE_PATIENT_ID.fullmatch(name_key(name)) is not None or names_a_full_name(name)


def may_name_a_few_groups(name: str) -> bool:
    """Whether a name for which `may_name_a_patient` holds is as usual for a few trials or kinds of patient."""
    return name_key(name).startswith("study") or name_key(name) in ("pid", "name", "patient")


def names_a_full_name(name: str) -> bool:
    """Whether the name is usual for a column of patients' whole names."""
    return _FULL_NAME.fullmatch(name_key(name)) is not None


def names_personal_details(name: str) -> bool:
    """Whether the name is that of something that points to one person, such as a surname or a telephone number."""
    return names_a_patient(name) or _PERSONAL.fullmatch(name_key(name)) is not None


def names_an_identifier(name: str) -> bool:
    """Whether the name is that of an identifier of anything: a patient, an admission or a site."""
    is_of_a_person = names_personal_details(name) or may_name_a_patient(name)
    return is_of_a_person or _has_word(name, _ID_WORDS)


def names_a_numbering(name: str) -> bool:
    """Whether the name is one that a numbering of rows or cases may have, though other things may too."""
    ends_as_a_number = name_words(name)[-1:] in (["no"], ["nr"], ["number"])
    return ends_as_a_number or _has_word(name, _NUMBERING_WORDS)


def names_row_numbers(name: str) -> bool:
    """Whether the name is one that pandas, R, SAS or a typist gives to the numbers of the rows."""
    # A name in a script without words of ours, such as `%`, has an empty key too.
    return name.isascii() and _DEFAULT_NAME.fullmatch(name_key(name)) is not None


def names_a_group(name: str) -> bool:
    """Whether the name is that of something that patients share, such as a site, a surgeon or a matched pair."""
    return _has_word(name, _GROUP_WORDS) or name_key(name).removesuffix("id").removesuffix("no") in _GROUP_WORDS


def names_a_kind(name: str) -> bool:
    """Whether the name is that of a group or of a coded thing, such as a diagnosis, and so not of single cases."""
    return _has_word(name, _CODE_WORDS) or names_a_group(name)


def names_codes(name: str) -> bool:
    """Whether the name says that the column's digits are labels, and not amounts."""
    return names_a_kind(name) or names_an_identifier(name)


def names_notes(name: str) -> bool:
    """Whether the name is that of a column of comments."""
    return _has_word(name, _NOTE_WORDS) and not names_a_kind(name)


def names_a_date(name: str) -> bool:
    """Whether the name is that of a date."""
    return _has_word(name, _DATE_WORDS) or (_has_word(name, _EVENT_WORDS) and len(name_words(name)) == 1)


def names_a_measurement(name: str) -> bool:
    """Whether the name is that of something measured or counted, such as a pressure, an enzyme or a cost."""
    return name_key(name) in _QUANTITY_KEYS or _has_word(name, _AMOUNT_WORDS)


def names_a_concept(name: str) -> bool:
    """Whether the name is a usual one for a clinical concept."""
    return name_key(name) in _CONCEPT_KEYS


def _has_word(name: str, words: set[str]) -> bool:
    return not words.isdisjoint(name_words(name))
