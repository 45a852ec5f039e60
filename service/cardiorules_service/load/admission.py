"""Where and when a request runs.

Every view starts in the thread that took its request. One that is about to do a little work calls `take_turn`. One that
is about to do much calls `heavy`, and starts again in a heavy process. So both must come before it changes anything.
"""

import io
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import IO, Any, cast

from flask import Response, current_app, g, request
from werkzeug.datastructures import Headers
from werkzeug.wsgi import FileWrapper

from cardiorules.backend import logs
from cardiorules.backend.settings import Settings
from cardiorules_service import audit
from cardiorules_service.context import caller
from cardiorules_service.load import spools
from cardiorules_service.load.allowance import Allowance
from cardiorules_service.load.desks import Desks
from cardiorules_service.load.handover import Handover

MAX_JSON_BYTES = 32 * 2**20

_TURNS = 2
_MOST_UPLOADS = 100
_MOST_QUEUED_A_TENANT = 50
_LEAST_DISK_BYTES = 4 * 2**30
_FORM_ENVELOPE_BYTES = 2**16
_MEMORY_AN_UPLOADED_BYTE = 5

_CHART_ROUTES = ("/cds-services", "/fhir/")
_LARGEST_LIGHT_CHART = 8 * 2**20
_LARGEST_LIGHT_BODY = 2**18
_LARGEST_TRIVIAL_BODY = 2**15
_MOST_CHART_BYTES = 16 * 2**20


class _HeavyError(Exception):
    """The request belongs in a heavy process, where it will take about `expected_bytes` of memory."""

    def __init__(self, expected_bytes: int) -> None:
        self.expected_bytes = expected_bytes


def heavy(expected_bytes: int = 0) -> None:
    """Move the current request to a heavy process, unless it is in one or the server has none.

    Args:
        expected_bytes: About how much memory it takes, if that is known to be much.
    """
    if _admission().hands_over:
        raise _HeavyError(expected_bytes)


def take_turn() -> None:
    """Wait until few other requests compute in this process, so that EHR calls soon get the GIL."""
    _admission().take_turn()


def _admission() -> "Admission":
    return cast(Admission, current_app.extensions["admission"])


class Admission:
    """One process's limits, from its `settings`. Without `desks`, it runs heavy requests itself."""

    def __init__(self, settings: Settings, desks: Desks | None) -> None:
        self._settings = settings
        self._handover = Handover(desks, settings) if desks and desks.all else None
        self._turns = Allowance(_TURNS, "The server is busy.")
        self._chart_bytes = Allowance(_MOST_CHART_BYTES, "The server is busy with other large charts.")
        disk_bytes = max(_LEAST_DISK_BYTES, 2 * settings.max_upload_mb * 2**20)
        self._disk = Allowance(disk_bytes, "Too many large bodies are on their way.")
        self._uploads: dict[str, Allowance] = defaultdict(
            partial(Allowance, _MOST_UPLOADS, "Too many of your uploads are on their way.", 429)
        )
        self._queued: dict[str, Allowance] = defaultdict(
            partial(Allowance, _MOST_QUEUED_A_TENANT, "Too many of your large requests are waiting.", 429)
        )

    @property
    def hands_over(self) -> bool:
        """Whether there are heavy processes to hand requests to."""
        return self._handover is not None

    def dispatch(self, run_view: Callable[[], Any]) -> Any:
        """Receive the current request's body, and answer it with `run_view`, here or in a heavy process."""
        view = current_app.view_functions.get(request.endpoint or "")
        is_upload = getattr(view, "is_upload", False)
        with ExitStack() as cleanup:
            body: IO[bytes] = io.BytesIO()
            if view and request.method in ("POST", "PUT"):
                body = self._receive(is_upload, cleanup)
                request.stream = body
            try:
                with ExitStack() as g.held_by_view:
                    self._weigh(spools.size_of(body), is_upload)
                    return run_view()
            except _HeavyError as error:
                expected_bytes = error.expected_bytes
            return self._hand_over(body, expected_bytes)

    def take_turn(self) -> None:
        """Hold one of the turns until the current view ends."""
        if "held_by_view" not in g or "has_turn" in g:
            return
        g.held_by_view.enter_context(self._turns.holding(patience=self._settings.queue_seconds))
        g.has_turn = True

    def _receive(self, is_upload: bool, cleanup: ExitStack) -> IO[bytes]:
        if not is_upload:
            return spools.receive_body(MAX_JSON_BYTES, 0, self._disk, cleanup)
        envelope = _FORM_ENVELOPE_BYTES if request.mimetype == "multipart/form-data" else 0
        with self._uploads[caller().tenant].holding():
            return spools.receive_body(self._settings.max_upload_mb * 2**20, envelope, self._disk, cleanup)

    def _weigh(self, body_bytes: int, is_upload: bool) -> None:
        """Judge a request by the size of its body, before that is parsed."""
        if is_upload:
            # However small, a file may unpack to anything.
            heavy(_MEMORY_AN_UPLOADED_BYTE * body_bytes)
        elif body_bytes <= _LARGEST_TRIVIAL_BODY:
            return
        elif not request.path.startswith(_CHART_ROUTES):
            if body_bytes > _LARGEST_LIGHT_BODY:
                heavy()
            self.take_turn()
        elif body_bytes > _LARGEST_LIGHT_BODY:
            # A clinician waits for this one, so it queues only behind other long charts, unless it is huge.
            if body_bytes > _LARGEST_LIGHT_CHART:
                heavy()
            amount = min(body_bytes, _MOST_CHART_BYTES)
            g.held_by_view.enter_context(self._chart_bytes.holding(amount, self._settings.queue_seconds))

    def _hand_over(self, body: IO[bytes], expected_bytes: int) -> Response:
        assert self._handover is not None
        with self._queued[caller().tenant].holding():
            answer, answer_body = self._handover.run(body, expected_bytes, check_room=partial(self._disk.take, 0))
        audit.note(**answer.audit)
        logs.context.set(answer.log_context)

        answer_body = spools.out_of_memory_if_room(answer_body)
        size = spools.size_of(answer_body)
        response = Response(FileWrapper(answer_body, spools.CHUNK_BYTES), answer.status)
        response.headers = Headers(answer.headers)
        response.content_length = size
        self._disk.overdraw(size)
        response.call_on_close(partial(self._disk.give_back, size))
        return response
