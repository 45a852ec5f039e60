"""Declaring routes. One decorator gives a route's address, who may call it, its input and its place in the contract."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from http import HTTPStatus
from itertools import islice
from typing import Any, NoReturn

import flask_smorest
import orjson
from flask import Request, Response, request
from marshmallow import RAISE, Schema, ValidationError
from webargs.flaskparser import FlaskParser

from cardiorules.backend.records import Idempotency
from cardiorules.errors import InputError, field_errors
from cardiorules.runtime.values import Json
from cardiorules_service.problems import PROBLEM_JSON, ProblemError
from cardiorules_service.schemas.common import ProblemSchema

View = Callable[..., Response]

# The scopes that may call a route. Each of these admits the scope that it is named after and those above it.
PUBLIC: tuple[str, ...] = ()
ADMIN = ("admin",)
ANALYST = (*ADMIN, "analyst")
EHR = (*ANALYST, "ehr")

_MOST_FIELD_ERRORS = 50
IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "Any unique text. Sending the same request with it again returns the first one's result.",
    "schema": {"type": "string", "pattern": "^[!-~]{1,200}$"},
}


class _Parser(FlaskParser):
    """A webargs parser that reads JSON with orjson and raises our problems."""

    # With None, a body's schema decides for itself what to do with unknown members.
    DEFAULT_UNKNOWN_BY_LOCATION = {"json": None, "query": RAISE}  # noqa: RUF012

    def load_json(self, req: Request, schema: Schema) -> Any:
        """Read the body of the request `req`. The schema checks it afterwards."""
        return json_body(req)

    def handle_error(self, error: ValidationError, *_: Any, **__: Any) -> NoReturn:
        """Raise marshmallow's `error` as a problem."""
        # webargs files the messages under their one location, `json` or `query`.
        (messages,) = error.messages_dict.values()
        errors = islice(field_errors(messages), _MOST_FIELD_ERRORS)
        raise ProblemError.of(list(errors))


def json_body(req: Request) -> Json:
    """Read the body of the request `req`, and refuse it unless it is a JSON object."""
    if not req.is_json:
        raise ProblemError(415, "not-json", "Send JSON, with the header `Content-Type: application/json`.")
    try:
        body = orjson.loads(req.get_data())
    except orjson.JSONDecodeError as error:
        detail = f"The body is not valid JSON at line {error.lineno}, column {error.colno}."
        raise ProblemError(400, "bad-json", detail) from None
    if not isinstance(body, dict):
        raise InputError("body", "Send a JSON object.")
    return body


def idempotency(*content: bytes) -> Idempotency:
    """Identify the current request by its Idempotency-Key, and by a digest of its address and its `content`."""
    key = request.headers.get("Idempotency-Key")
    if key is None:
        return Idempotency()
    if not (0 < len(key) <= 200 and key.isascii() and key.isprintable()):
        raise InputError("Idempotency-Key", "Send 1 to 200 printable ASCII characters.")
    digest = hashlib.sha256(request.full_path.encode())
    for part in content:
        digest.update(part)
    return Idempotency(key, digest.hexdigest())


class Routes(flask_smorest.Blueprint):  # type: ignore[misc]
    """A group of routes, which the contract lists under one `name` with a `description`."""

    ARGUMENTS_PARSER = _Parser()

    def __init__(self, name: str, description: str) -> None:
        super().__init__(name, __name__, description=description)

    def operation(
        self,
        address: str,
        scopes: Sequence[str],
        answers: Any = None,
        status: int = 200,
        body: type[Schema] | None = None,
        query: type[Schema] | None = None,
        example: Mapping[str, Any] | None = None,
        also: Sequence[str] = (),
        audited: bool = False,
        is_upload: bool = False,
        **doc: Any,
    ) -> Callable[[View], View]:
        """Make a decorator that declares a view as a route. The view's name and docstring go into the contract.

        Args:
            address: The method and the path, as in `GET /v1/jobs/<job_id>`.
            scopes: The scopes that may call it. With none, it needs no key.
            answers: The schema of its JSON answer, or a dict from media types to schemas.
            status: The HTTP status of a success.
            body: The schema of its JSON body. The view gets the checked body as its argument `body`.
            query: The schema of its query. The view gets the checked query as its argument `query`.
            example: An example of the body.
            also: Further media types that it can answer in, which have no schema.
            audited: Whether its calls go into the audit trail, as those about single patients must.
            is_upload: Whether its body is a file, to which the upload limit applies.
            **doc: Further members of the OpenAPI operation.
        """
        method, path = address.split()
        responses: dict[int | str, Json] = {status: _success_response(status, answers, also)}
        problem = _problem_response(path)
        if body or query:
            responses[422] = problem
        responses["default"] = problem
        if query and "parameters" in doc:
            # Parameters given by hand replace those that flask-smorest derives from the query.
            doc["parameters"] = [{"in": "query", "schema": query}, *doc["parameters"]]

        def declare(view: View) -> View:
            operation = {
                "operationId": _camel_case(view.__name__),
                "security": [{"key": []}] if scopes else [],
                "x-scopes": list(scopes),
                "responses": responses,
            }
            declared = self.doc(**operation, **doc)(view)
            if query:
                declared = self.arguments(query(), location="query", arg_name="query")(declared)
            if body:
                declared = self.arguments(body(), example=example, arg_name="body")(declared)
            # flask-smorest adds a 422 in its own error shape, which is not ours.
            declared._apidoc.get("arguments", {}).pop("responses", None)
            # The hooks in `app.py` and `load/admission.py` read these.
            declared.scopes = scopes
            declared.audited = audited
            declared.is_upload = is_upload
            self.add_url_rule(path, view.__name__, declared, methods=[method])
            return view

        return declare


def _success_response(status: int, answers: Any, other_media_types: Sequence[str]) -> Json:
    content = {}
    if isinstance(answers, dict):
        content = {media_type: {"schema": schema} for media_type, schema in answers.items()}
    elif answers:
        content = {"application/json": {"schema": answers}}
    for media_type in other_media_types:
        content[media_type] = {"schema": {"type": "string", "format": "binary"}}
    response: Json = {"description": HTTPStatus(status).phrase}
    if content:
        response["content"] = content
    return response


def _problem_response(path: str) -> Json:
    content: Json
    if path.startswith("/fhir/"):
        content = {"application/fhir+json": {"schema": {"type": "object", "description": "An OperationOutcome."}}}
    else:
        content = {PROBLEM_JSON: {"schema": ProblemSchema}}
    return {"description": "A problem. `detail` names the cause and the remedy.", "content": content}


def _camel_case(name: str) -> str:
    first_word, *other_words = name.split("_")
    return first_word + "".join(word.title() for word in other_words)
