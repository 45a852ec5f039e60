"""The chart of a hook call's patient: from the prefetch, and then from the FHIR server for what is still needed."""

import logging
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from cardiorules.clinical.concepts import BODY_SIZES, wording
from cardiorules.clinical.fhir.bundles import chart_from_bundles
from cardiorules.clinical.fhir.chart import Chart
from cardiorules.clinical.fhir.evidence import Note
from cardiorules_service import audit
from cardiorules_service.cds import needs
from cardiorules_service.cds.fetching import Fetcher, unresolved_references
from cardiorules_service.cds.prefetch import LISTS, STATEMENTS, queries_for
from cardiorules_service.cds.results import Result, results_in
from cardiorules_service.context import caller, site_codes, store
from cardiorules_service.problems import ProblemError

USAGE = (
    "Send any of the prefetch keys, with null where there is no data. With fhirServer and fhirAuthorization, "
    "the service fetches the rest, if that server is configured for this client."
)

_MOST_EARLIER_RECORDS = 5

log = logging.getLogger(__name__)


class Gathered(NamedTuple):
    """A patient's chart, and what kept it from being of full use."""

    chart: Chart | None
    """None where the EHR has no such patient."""
    lacking: Sequence[Result] = ()
    """The queries that got no answer, though the score or the service's rules depend on them."""

    def refuse_if_lacking(self) -> None:
        """Raise a `ProblemError` (412) that names what is lacking, if anything is."""
        if self.lacking:
            raise _refusal(self.lacking)


def gather_chart(call: Mapping[str, Any], concepts: Collection[str] | None = None) -> Gathered:
    """Build the chart of a hook call's patient.

    Args:
        call: The body of the call.
        concepts: The concepts that the service's rules use, or None for the service that gives the risk alone.

    Raises:
        ProblemError: The Patient cannot be had (412).
    """
    results = results_in(call["prefetch"] or {}, queries_for(concepts or ()))
    fetcher = Fetcher(call, caller().fhir_servers, store().settings, site_codes())
    try:
        chart = _gather(call["context"]["patientId"], results, concepts or (), fetcher)
    finally:
        _record_fetching(fetcher, results)
    if chart is None:
        return Gathered(None)
    if concepts is None:
        return Gathered(chart, needs.lacking_for_risk(chart, results))
    return Gathered(chart, needs.lacking_for_rules(chart, results, concepts))


def _gather(patient_id: str, results: list[Result], concepts: Collection[str], fetcher: Fetcher) -> Chart | None:
    patient, *others = results
    # The Patient comes first and alone, since nothing more is needed about a child.
    if not patient.pages:
        fetcher.complete([patient])
    if not patient.pages:
        raise _refusal([patient])
    if patient.pages[0] is None:
        return None

    chart = _chart_of(patient_id, patient, others)
    for earlier_id in chart.unsearched_ids[:_MOST_EARLIER_RECORDS]:
        others += [Result(query, earlier_id=earlier_id) for query in LISTS]
    needed = needs.needed_concepts(chart, concepts)
    to_read = [result for result in others if needs.should_be_read(result, chart, needed)]
    drug_lists = [result for result in others if needs.holds_drugs(result) and needs.bears_on(result, needed)]
    is_lacking = to_read or any(unresolved_references(result, site_codes()) for result in drug_lists)
    if is_lacking and fetcher.complete(to_read, drug_lists):
        chart = _chart_of(patient_id, patient, others)
    chart.notes += _notes_on_unanswered(chart, others, needs.needed_concepts(chart, concepts))
    return chart


def _chart_of(patient_id: str, patient: Result, others: Sequence[Result]) -> Chart:
    containers = list(patient.pages)
    incomplete: list[str] = []
    for result in others:
        containers += result.pages
        fetched = [{"fullUrl": url, "resource": medication} for url, medication in result.medications.items()]
        if fetched:
            containers.append({"resourceType": "Bundle", "entry": fetched})
        if not result.is_enough():
            incomplete += _left_in_doubt(result)
    searched_ids = {result.earlier_id for result in others if result.pages}
    now = datetime.now(UTC)
    return chart_from_bundles(containers, patient_id, now, site_codes(), incomplete, searched_ids=searched_ids)


def _left_in_doubt(result: Result) -> Sequence[str]:
    """The names under which the chart is told that a result is not all there."""
    concepts = result.query.concepts
    if not concepts:
        return [result.query.resource_type]
    if result.pages:
        return ["bmi" if concept in BODY_SIZES else concept for concept in concepts]
    # A BMI and the body sizes stand in for each other, so whichever has come is not in doubt for want of the other.
    return [concept for concept in concepts if concept != "bmi" and concept not in BODY_SIZES]


def _notes_on_unanswered(chart: Chart, results: Sequence[Result], needed: set[str]) -> list[Note]:
    """Notes on what would have been used had it come, where the chart has no way to say so itself."""
    notes = []
    for result in results:
        if result.pages or result.earlier_id or not needs.bears_on(result, needed):
            continue
        if result.query == STATEMENTS and result.is_enough():
            notes.append(Note("treated_bp", "The EHR sent no list of reported medicines, so only orders were read."))
        for concept in result.query.concepts:
            if concept in needed and concept not in chart.evidence and concept not in BODY_SIZES:
                notes.append(Note("", f"The observations of {wording(concept)} could not be had from the EHR."))
    return notes


def _record_fetching(fetcher: Fetcher, results: Sequence[Result]) -> None:
    if fetcher.requests:
        audit.note(fhir_requests=fetcher.requests)
    failures = {result.query.key: result.failure for result in results if result.failure}
    # A client that has no FHIR server would fill the log with the same line.
    if failures and caller().fhir_servers:
        log.info("not fetched", extra={"fields": {"tenant": caller().tenant, "failures": failures}})


def _refusal(lacking: Sequence[Result]) -> ProblemError:
    keys = ", ".join(result.query.key for result in lacking)
    reasons = "; ".join(dict.fromkeys(result.failure for result in lacking))
    detail = f"These prefetch keys are needed, but are missing or failed: {keys}. Fetching them failed: {reasons}."
    return ProblemError(412, "prefetch-missing", f"{detail} {USAGE}")
