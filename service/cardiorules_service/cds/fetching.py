"""Fetching from the caller's FHIR server what the prefetch lacks: whole queries, further pages and Medications."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from http import HTTPStatus
from typing import Any

import httpx

from cardiorules.backend.settings import Settings
from cardiorules.clinical.fhir.codes import drug_of
from cardiorules.clinical.fhir.elements import entries, member, string
from cardiorules.clinical.terminology.lookup import Terminology
from cardiorules_service.answers import FHIR_JSON
from cardiorules_service.cds.addresses import is_same, parsed, path_under
from cardiorules_service.cds.outbound import TOO_SLOW, FetchError, Visit
from cardiorules_service.cds.prefetch import PATIENT
from cardiorules_service.cds.results import Result
from cardiorules_service.cds.waiting import WaitingRoom

MOST_PAGES = 50
MOST_MEDICATIONS = 100

_WAITING_ROOM = WaitingRoom(places=8, places_a_server=6)
_TOKEN = re.compile(r"[!-~]{1,16384}")
_PATIENT_ID = re.compile(r"(?!\.+\Z)[A-Za-z0-9._-]{1,256}")
"""Longer and wider than FHIR allows, as real ids are, but with nothing that means something in a path or a search."""
_UNKNOWN_PARAMETER = (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY, HTTPStatus.NOT_IMPLEMENTED)
_NOT_OFFERED = (
    *_UNKNOWN_PARAMETER,
    HTTPStatus.UNAUTHORIZED,
    HTTPStatus.FORBIDDEN,
    HTTPStatus.NOT_FOUND,
    HTTPStatus.METHOD_NOT_ALLOWED,
)


class Fetcher:
    """One call's way to its FHIR server. The deadline runs from the first fetch.

    Args:
        call: The body of the hook call.
        bases: The FHIR servers that are configured for the caller.
        settings: The service's settings, for the limits.
        terminology: The codes to search for, and the drugs that are known.
    """

    def __init__(
        self, call: Mapping[str, Any], bases: Sequence[httpx.URL], settings: Settings, terminology: Terminology
    ) -> None:
        self._call = call
        self._bases = bases
        self._settings = settings
        self._terminology = terminology
        self._patient_id: str = call["context"]["patientId"]
        self._visit: Visit | None = None

    @property
    def requests(self) -> int:
        """How many requests were sent."""
        return self._visit.requests if self._visit else 0

    def complete(self, to_read: Sequence[Result], to_resolve: Sequence[Result] = ()) -> bool:
        """Add to results what can be had, and say in each one's `failure` what could not.

        Args:
            to_read: Results that lack some or all of their pages.
            to_resolve: Lists whose orders may refer to Medications, whether or not they are also to be read.

        Returns:
            Whether the call has a server to ask. If not, no result has changed but for its `failure`.
        """
        try:
            visit = self._visit = self._visit or self._begin_visit()
        except FetchError as error:
            for result in to_read:
                result.failure = error.reason
            return False
        for result in to_read:
            # These stand if the deadline cancels the result's errand.
            result.failure = TOO_SLOW
            result.is_broken = True
        only_to_resolve = [result for result in to_resolve if result not in to_read]
        try:
            with _WAITING_ROOM.place(visit.base):
                reading = [self._read(visit, result, result in to_resolve) for result in to_read]
                resolving = [self._resolve(visit, result) for result in only_to_resolve]
                visit.run(reading + resolving)
        except FetchError as error:
            for result in to_read:
                result.failure = error.reason
        return True

    def _begin_visit(self) -> Visit:
        token = string(self._call, "fhirAuthorization", "access_token")
        # Without a token, a caller could read through us whatever trusts our network.
        if not _TOKEN.fullmatch(token):
            raise FetchError("the call has no usable fhirAuthorization")
        named = [base for base in self._bases if is_same(base, self._call.get("fhirServer"))]
        if not named:
            raise FetchError("fhirServer is not configured for this client")
        if not _PATIENT_ID.fullmatch(self._patient_id):
            raise FetchError("patientId is not a FHIR id")
        headers = {"Authorization": f"Bearer {token}", "Accept": FHIR_JSON}
        return Visit(named[0], headers, self._settings.fetch_seconds, self._settings.fetch_mb * 2**20)

    async def _read(self, visit: Visit, result: Result, has_orders: bool) -> None:
        try:
            if result.query == PATIENT:
                await self._read_patient(visit, result)
            else:
                await self._read_pages(visit, result)
        except FetchError as error:
            result.failure = error.reason
            result.is_broken = error.status not in _NOT_OFFERED
        else:
            result.failure = ""
        if has_orders:
            await self._resolve(visit, result)

    async def _read_patient(self, visit: Visit, result: Result) -> None:
        patient = await visit.get(parsed(PATIENT.plain(self._patient_id, self._terminology), visit.base))
        if patient.get("resourceType") != "Patient" or patient.get("id") != self._patient_id:
            raise FetchError("the answer is not that Patient")
        result.pages.append(patient)

    async def _read_pages(self, visit: Visit, result: Result) -> None:
        patient_id = result.earlier_id or self._patient_id
        if not _PATIENT_ID.fullmatch(patient_id):
            raise FetchError("a merged record's id is not a FHIR id")
        address = parsed(result.query.plain(patient_id, self._terminology), visit.base)
        if not result.pages:
            tuned = parsed(result.query.tuned(patient_id, self._terminology), visit.base)
            try:
                result.pages.append(await _get_bundle(visit, tuned))
            except FetchError as error:
                # Some servers refuse `_sort` or `_count` for some resources.
                if error.status not in _UNKNOWN_PARAMETER:
                    raise
                result.pages.append(await _get_bundle(visit, address))
            if result.is_enough():
                return
        followed = set()
        while link := result.next_link():
            address = parsed(link, address)
            if address in followed or len(result.pages) >= MOST_PAGES:
                raise FetchError("too many pages")
            followed.add(address)
            result.pages.append(await _get_bundle(visit, address))

    async def _resolve(self, visit: Visit, result: Result) -> None:
        references = unresolved_references(result, self._terminology)[:MOST_MEDICATIONS]
        async with asyncio.TaskGroup() as group:
            for reference in references:
                group.create_task(_read_medication(visit, result, reference))


async def _get_bundle(visit: Visit, address: httpx.URL | None) -> Any:
    page = await visit.get(address)
    if page.get("resourceType") != "Bundle":
        raise FetchError("the answer is not a Bundle")
    return page


async def _read_medication(visit: Visit, result: Result, reference: str) -> None:
    """Fetch one Medication. An order whose Medication cannot be had stays unread, which the chart counts."""
    address = parsed(reference, visit.base)
    segments = path_under(visit.base, address) if address and not address.query else None
    if not segments or len(segments) < 2 or segments[0] != "Medication":
        return
    with suppress(FetchError):
        medication = await visit.get(address)
        if medication.get("resourceType") == "Medication":
            result.medications[reference] = medication


def unresolved_references(result: Result, terminology: Terminology) -> list[str]:
    """The references to Medications that did not come with a result, and without which an order cannot be read."""
    orders = [order for order in result.resources(result.query.resource_type) if "medicationReference" in order]
    if not orders:
        return []
    included = _included_medications(result)
    references = []
    for order in orders:
        reference = string(order, "medicationReference", "reference")
        is_at_hand = reference.startswith("#") or reference.partition("/_history/")[0] in included
        if reference and not is_at_hand and terminology.drug(drug_of(order, {})).unread:
            references.append(reference)
    return list(dict.fromkeys(references))


def _included_medications(result: Result) -> set[str]:
    """The references that lead to the Medications on a result's pages."""
    references = set()
    for page in result.pages:
        for entry in entries(page, "entry"):
            if member(entry, "resource", "resourceType") == "Medication":
                references.add(string(entry, "fullUrl"))
                references.add(f"Medication/{string(entry, 'resource', 'id')}")
    return references
