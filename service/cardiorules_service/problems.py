"""Answering every error as an RFC 9457 problem, or on the FHIR routes as an OperationOutcome."""

import logging
from collections.abc import Sequence
from http import HTTPStatus

from flask import Flask, Response, request
from sqlalchemy.exc import InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from werkzeug.exceptions import HTTPException

from cardiorules.backend.disk import is_full_error
from cardiorules.backend.jobs import QueueFullError
from cardiorules.backend.records import ConflictError, NotFoundError
from cardiorules.backend.storage_errors import LostFileError, StorageError
from cardiorules.errors import InputError, TooLargeError
from cardiorules.runtime.values import Json
from cardiorules_service.answers import FHIR_JSON, answer

PROBLEM_JSON = "application/problem+json"
_STATUS_OF = {NotFoundError: 404, ConflictError: 409, TooLargeError: 413}
_FHIR_ISSUE_CODES = {
    400: "structure",
    401: "login",
    403: "forbidden",
    404: "not-found",
    405: "not-supported",
    408: "timeout",
    413: "too-long",
    415: "not-supported",
    422: "invalid",
    429: "throttled",
    503: "transient",
    507: "no-store",
}

log = logging.getLogger(__name__)


class ProblemError(Exception):
    """An error that says how it is to be answered.

    Args:
        status: The HTTP status.
        code: The kind of error, for programs.
        detail: The cause and the remedy, for people.
        errors: The faults in single fields.
        headers: Further headers of the response.
    """

    def __init__(
        self,
        status: int,
        code: str,
        detail: str,
        errors: Sequence[InputError] = (),
        headers: dict[str, str] | None = None,
    ) -> None:
        self.status = status
        self.code = code
        self.detail = detail
        self.errors = errors
        self.headers = headers or {}

    @classmethod
    def of(cls, errors: Sequence[InputError]) -> "ProblemError":
        """Make one problem of the errors in a request. The first gives it its status, its code and its detail."""
        first = errors[0]
        detail = str(first)
        if len(errors) > 1:
            detail += f" ({len(errors) - 1} more in `errors`)"
        return cls(_STATUS_OF.get(type(first), 422), first.code, detail, errors)


def answer_errors_as_problems(app: Flask) -> None:
    """Make the application answer every exception as a problem."""
    app.register_error_handler(Exception, answer_error)
    # flask-smorest has a handler of its own for these, which this replaces.
    app.register_error_handler(HTTPException, answer_error)


def answer_error(error: Exception) -> Response:
    """The response to a request that met this `error`."""
    problem = _problem_for(error)
    if request.path.startswith("/fhir/"):
        return answer(_as_operation_outcome(problem), problem.status, problem.headers, FHIR_JSON)
    return answer(_as_problem_json(problem), problem.status, problem.headers, PROBLEM_JSON)


def _as_operation_outcome(problem: ProblemError) -> Json:
    issue = {
        "severity": "error",
        "code": _FHIR_ISSUE_CODES.get(problem.status, "exception"),
        "diagnostics": problem.detail,
    }
    return {"resourceType": "OperationOutcome", "issue": [issue]}


def _as_problem_json(problem: ProblemError) -> Json:
    return {
        "type": "about:blank",
        "title": HTTPStatus(problem.status).phrase,
        "status": problem.status,
        "code": problem.code,
        "detail": problem.detail,
        "errors": [{"field": error.field, "message": error.message} for error in problem.errors],
    }


def _problem_for(error: Exception) -> ProblemError:
    if isinstance(error, ProblemError):
        return error
    if isinstance(error, InputError):
        return ProblemError.of([error])
    if isinstance(error, QueueFullError):
        detail = "Too many of your jobs are waiting. Send this one again when some have ended."
        return ProblemError(429, "queue-full", detail, headers={"Retry-After": "5"})
    if isinstance(error, HTTPException) and error.code:
        code = error.name.lower().replace(" ", "-")
        headers = {name: value for name, value in error.get_headers() if name != "Content-Type"}
        return ProblemError(error.code, code, error.description or error.name, headers=headers)
    if isinstance(error, LostFileError):
        return ProblemError(410, error.code, str(error))
    if is_full_error(error):
        log.error("disk full", exc_info=error)
        return ProblemError(507, "disk-full", "The service has no room to store this. Delete some data, or add room.")
    if isinstance(error, OperationalError | InterfaceError | PoolTimeoutError | StorageError):
        log.error("database or storage unavailable", exc_info=error)
        detail = "The database or the storage did not answer. Send the request again."
        return ProblemError(503, "unavailable", detail, headers={"Retry-After": "2"})
    log.error("request failed", exc_info=error)
    return ProblemError(500, "internal", "A fault in cardiorules. The log has its place, under this X-Request-Id.")
