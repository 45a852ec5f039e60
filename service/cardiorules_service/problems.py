"""Every error as an RFC 9457 problem, or on the FHIR routes as an OperationOutcome."""

import logging
from collections.abc import Sequence
from http import HTTPStatus

from flask import Flask, Response, request
from sqlalchemy.exc import InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from werkzeug.exceptions import HTTPException

from cardiorules.backend.jobs import QueueFullError
from cardiorules.backend.objects import StorageError
from cardiorules.backend.records import ConflictError, NotFoundError
from cardiorules.errors import InputError, TooLargeError
from cardiorules_service.answers import FHIR_JSON, answer

PROBLEM_JSON = "application/problem+json"
_STATUS_OF = {NotFoundError: 404, ConflictError: 409, TooLargeError: 413}
_FHIR_ISSUES = {400: "structure", 401: "login", 403: "forbidden", 404: "not-found", 413: "too-long", 422: "invalid"}
_FHIR_ISSUES |= {405: "not-supported", 415: "not-supported", 429: "throttled", 503: "transient"}

log = logging.getLogger(__name__)


class ProblemError(Exception):
    def __init__(
        self,
        status: int,
        code: str,
        detail: str,
        errors: Sequence[InputError] = (),
        headers: dict[str, str] | None = None,
    ) -> None:
        self.status, self.code, self.detail, self.errors, self.headers = status, code, detail, errors, headers or {}

    @classmethod
    def of(cls, errors: Sequence[InputError]) -> "ProblemError":
        more = f" ({len(errors) - 1} more in `errors`)" if len(errors) > 1 else ""
        return cls(_STATUS_OF.get(type(errors[0]), 422), errors[0].code, f"{errors[0]}{more}", errors)


def answer_errors_as_problems(app: Flask) -> None:
    for kind in (Exception, HTTPException):
        app.register_error_handler(kind, _answer)


def _answer(error: Exception) -> Response:
    problem = _problem_for(error)
    if request.path.startswith("/fhir/"):
        issue = {
            "severity": "error",
            "code": _FHIR_ISSUES.get(problem.status, "exception"),
            "diagnostics": problem.detail,
        }
        return answer(
            {"resourceType": "OperationOutcome", "issue": [issue]}, problem.status, problem.headers, FHIR_JSON
        )
    body = {
        "type": "about:blank",
        "title": HTTPStatus(problem.status).phrase,
        "status": problem.status,
        "code": problem.code,
        "detail": problem.detail,
        "errors": [{"field": error.field, "message": error.message} for error in problem.errors],
    }
    return answer(body, problem.status, problem.headers, PROBLEM_JSON)


def _problem_for(error: Exception) -> ProblemError:
    if isinstance(error, ProblemError):
        return error
    if isinstance(error, InputError):
        return ProblemError.of([error])
    if isinstance(error, QueueFullError):
        detail = "Too many of your jobs are waiting. Send this one again when some have ended."
        return ProblemError(429, "queue-full", detail, headers={"Retry-After": "5"})
    if isinstance(error, HTTPException) and error.code:
        headers = {name: value for name, value in error.get_headers() if name != "Content-Type"}
        detail = error.description or error.name
        if error.code == 413:
            return ProblemError(
                413, "too-large", f"This call takes a body of up to {request.max_content_length:,} bytes."
            )
        return ProblemError(error.code, error.name.lower().replace(" ", "-"), detail, headers=headers)
    if isinstance(error, OperationalError | InterfaceError | PoolTimeoutError | StorageError):
        log.error("database or storage unavailable", exc_info=error)
        detail = "The database or the storage did not answer. Send the request again."
        return ProblemError(503, "unavailable", detail, headers={"Retry-After": "2"})
    log.error("request failed", exc_info=error)
    return ProblemError(500, "internal", "A fault in cardiorules. The log has its place, under this X-Request-Id.")
