"""The terminology's answers as short texts, for tables of examples."""

from cardiorules.clinical.concepts import EVENTS
from cardiorules.clinical.terminology.terms import Code, Term


def coded(system, code, text=""):
    return Term((Code(system, code),), text)


def meaning(terminology, term, is_procedure=False):
    """Such as "diabetes past:mi unread". The `prior_cvd` that goes with an event is checked, and left out."""
    reading = terminology.finding(term, is_procedure)
    shown = {one.concept: one for one in reading.shown}
    if shown.keys() & set(EVENTS):
        del shown["prior_cvd"]
    parts = [f"past:{name}" if shown[name].is_past and name != "prior_cvd" else name for name in sorted(shown)]
    if reading.unread:
        parts.append("unread")
    return " ".join(parts)


def drug_meaning(terminology, drug):
    reading = terminology.drug(drug)
    if reading.blood_pressure_drug:
        return "treated"
    return "unread" if reading.unread else ""
