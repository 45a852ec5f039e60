"""What a service asks about a patient: the queries behind its prefetch templates, which it can also run itself."""

import re
from collections.abc import Collection
from typing import NamedTuple
from urllib.parse import quote

from cardiorules.clinical.concepts import BODY_SIZES, OBSERVED
from cardiorules.clinical.fhir.chart import MEASURED
from cardiorules.clinical.terminology.lookup import Terminology
from cardiorules.clinical.terminology.site import load_terminology

_OBSERVED_FOR_RISK = ("sbp", "dbp", "total_cholesterol", "hdl", "bmi", *BODY_SIZES, "smoker")
"""Every card shows the risk, so every service asks for these. Other observations are asked for when rules use them."""

_PATIENT_TOKEN = "{{context.patientId}}"
_SEARCH_SYNTAX = re.compile(r"[\\,|$]")
_LONGEST_LIST = 1000
_PREFETCHED_OBSERVATIONS = 10
"""More than one, since the newest may be unusable."""
_FETCHED_OBSERVATIONS = 100
"""More still, since every page of a server that cannot sort must be read."""


class Query(NamedTuple):
    """One question to the EHR."""

    key: str
    """Its name in the prefetch."""
    resource_type: str
    concepts: tuple[str, ...] = ()
    """The concepts whose Observations it asks for."""
    only_active: bool = False

    def plain(self, patient_id: str, terminology: Terminology) -> str:
        """The relative URL with only those parameters that every server knows. `patient_id` is put in as it is."""
        if self.resource_type == "Patient":
            return f"Patient/{patient_id}"
        search = f"{self.resource_type}?patient={patient_id}"
        if self.concepts:
            codings = [coding for concept in self.concepts for coding in terminology.query_codes(concept)]
            tokens = [f"{_escaped(system)}|{_escaped(code)}" for system, code in dict.fromkeys(codings)]
            search += f"&code={','.join(tokens)}"
        if self.only_active:
            search += "&status=active"
        return search

    def tuned(self, patient_id: str, terminology: Terminology, observations: int = _FETCHED_OBSERVATIONS) -> str:
        """The same as `plain`, asking also for the newest `observations` first, or for a list on one page."""
        plain = self.plain(patient_id, terminology)
        if self.resource_type == "Patient":
            return plain
        if self.concepts:
            return f"{plain}&_sort=-date&_count={observations}"
        return f"{plain}&_count={_LONGEST_LIST}"


PATIENT = Query("patient", "Patient")
STATEMENTS = Query("medicationStatements", "MedicationStatement", only_active=True)
LISTS = (
    Query("conditions", "Condition"),
    Query("procedures", "Procedure"),
    Query("medicationRequests", "MedicationRequest", only_active=True),
    STATEMENTS,
)


def _escaped(text: str) -> str:
    """A site's system or code as part of a search: escaped for FHIR's syntax, and then for a URL."""
    return quote(_SEARCH_SYNTAX.sub(r"\\\g<0>", text), safe=":/")


def queries_for(concepts: Collection[str]) -> list[Query]:
    """The queries of a service whose rules use these concepts. Concepts that share a prefetch key share a query."""
    further = [concept for concept in MEASURED if concept in concepts and concept not in _OBSERVED_FOR_RISK]
    concepts_by_key: dict[str, list[str]] = {}
    for concept in (*_OBSERVED_FOR_RISK, *further):
        concepts_by_key.setdefault(OBSERVED[concept].prefetch_key or concept, []).append(concept)
    observations = [Query(key, "Observation", tuple(observed)) for key, observed in concepts_by_key.items()]
    return [PATIENT, *observations, *LISTS]


def prefetch_for(concepts: Collection[str], terminology: Terminology | None = None) -> dict[str, str]:
    """The prefetch templates of a service, by key.

    Args:
        concepts: The concepts that its rules use.
        terminology: The codes to ask for. By default, those that come with cardiorules.
    """
    codes = terminology or load_terminology(None)
    return {query.key: query.tuned(_PATIENT_TOKEN, codes, _PREFETCHED_OBSERVATIONS) for query in queries_for(concepts)}
