"""FHIR's coded elements, in the form in which the terminology is asked about them."""

from collections.abc import Mapping
from typing import Any

from cardiorules.clinical.fhir.elements import entries, member, string
from cardiorules.clinical.terminology.terms import Code, Drug, Term

MEDICATION_ELEMENTS = ("code", "identifier", "form", "ingredient")


def term_of(codeable: Any) -> Term:
    """The codes and the text of a CodeableConcept."""
    codes = [
        Code(string(coding, "system"), string(coding, "code"), string(coding, "display"))
        for coding in entries(codeable, "coding")
    ]
    return Term(tuple(codes), string(codeable, "text"))


def drug_of(resource: Any, medications: Mapping[str, Any]) -> Drug:
    """The medicine of a MedicationRequest or a MedicationStatement.

    Args:
        resource: The order or the statement.
        medications: The Medication resources that it may refer to, by their references. Their `MEDICATION_ELEMENTS`
            are read.
    """
    medication = _referred_to(member(resource, "medicationReference"), resource, medications)
    products = [
        term_of(member(resource, "medicationCodeableConcept")),
        term_of(member(medication, "code")),
        Term(text=string(resource, "medicationReference", "display")),
        *_names_among_identifiers(medication),
    ]
    ingredients = [
        _ingredient(ingredient, resource, medications)
        for ingredient in entries(medication, "ingredient")
        if member(ingredient, "isActive") is not False
    ]
    dosages = [*entries(resource, "dosageInstruction"), *entries(resource, "dosage")]
    routes = [term_of(member(dosage, "route")) for dosage in dosages]
    routes.append(term_of(member(medication, "form")))
    return Drug(_without_blanks(products), tuple(ingredients), _without_blanks(routes))


def _names_among_identifiers(medication: Any) -> list[Term]:
    """MIMIC-IV on FHIR gives a Medication a bare product code, and keeps its name as an identifier."""
    names = [one for one in entries(medication, "identifier") if string(one, "system").endswith("name")]
    return [Term(text=string(name, "value")) for name in names]


def _referred_to(reference: Any, resource: Any, medications: Mapping[str, Any]) -> Any:
    """The resource that a Reference leads to, or None."""
    target = string(reference, "reference")
    if not target:
        return None
    for inner in entries(resource, "contained"):
        if target == f"#{string(inner, 'id')}":
            return inner
    return medications.get(target) or medications.get(target.partition("/_history/")[0])


def _ingredient(ingredient: Any, resource: Any, medications: Mapping[str, Any]) -> Term:
    if codeable := member(ingredient, "itemCodeableConcept"):
        return term_of(codeable)
    reference = member(ingredient, "itemReference")
    substance = term_of(member(_referred_to(reference, resource, medications), "code"))
    return Term(substance.codes, substance.text or string(reference, "display"))


def _without_blanks(terms: list[Term]) -> tuple[Term, ...]:
    return tuple(term for term in terms if term.codes or term.text)
