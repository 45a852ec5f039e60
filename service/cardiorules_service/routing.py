"""One decorator declares a route's address, who may call it, its input, and its place in the contract."""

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
from cardiorules_service.problems import PROBLEM_JSON, ProblemError
from cardiorules_service.schemas.common import ProblemSchema

View = Callable[..., Response]

PUBLIC: tuple[str, ...] = ()
ADMIN = ("admin",)
ANALYST = (*ADMIN, "analyst")
EHR = (*ANALYST, "ehr")
MAX_JSON_BYTES = 32 * 2**20
IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "Any unique text. Sending the same request with it again returns the first one's result.",
    "schema": {"type": "string", "pattern": "^[!-~]{1,200}$"},
}


class _Parser(FlaskParser):
    DEFAULT_UNKNOWN_BY_LOCATION = {"json": None, "query": RAISE}  # noqa: RUF012

    def load_json(self, req: Request, schema: Schema) -> Any:
        return json_body(req)

    def handle_error(self, error: ValidationError, *_: Any, **__: Any) -> NoReturn:
        (messages,) = error.messages_dict.values()
        raise ProblemError.of(list(islice(field_errors(messages), 50)))


def json_body(req: Request) -> dict[str, Any]:
    if not req.is_json:
        raise ProblemError(415, "not-json", "Send JSON, with the header `Content-Type: application/json`.")
    try:
        body = orjson.loads(req.get_data())
    except orjson.JSONDecodeError as error:
        raise ProblemError(
            400, "bad-json", f"The body is not valid JSON at line {error.lineno}, column {error.colno}."
        ) from None
    if not isinstance(body, dict):
        raise InputError("body", "Send a JSON object.")
    return body


def idempotency(*content: bytes) -> Idempotency:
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
        **doc: Any,
    ) -> Callable[[View], View]:
        """`answers` is a schema, or media type to schema; `also` lists further media types. The view gets `body` and
        `query` checked, under those names. An `audited` call concerns single patients."""
        method, path = address.split()
        by_type = answers if isinstance(answers, dict) else {"application/json": answers} if answers else {}
        content = {kind: {"schema": schema} for kind, schema in by_type.items()}
        content |= {kind: {"schema": {"type": "string", "format": "binary"}} for kind in also}
        problem = {"description": "A problem. `detail` names the cause and the remedy.", "content": _problem(path)}
        responses: dict[Any, Any] = {
            status: {"description": HTTPStatus(status).phrase} | ({"content": content} if content else {}),
            **({422: problem} if body or query else {}),
            "default": problem,
        }

        def declare(view: View) -> View:
            first, *rest = view.__name__.split("_")
            facts = {"operationId": first + "".join(map(str.title, rest)), "security": [{"key": []}] if scopes else []}
            declared = self.doc(**facts, **{"x-scopes": list(scopes)}, responses=responses, **doc)(view)
            if query:
                declared = self.arguments(query(), location="query", arg_name="query")(declared)
            if body:
                declared = self.arguments(body(), example=example, arg_name="body")(declared)
            declared._apidoc.get("arguments", {}).pop("responses", None)
            declared.scopes, declared.audited = scopes, audited
            self.add_url_rule(path, view.__name__, declared, methods=[method])
            return view

        return declare


def _problem(path: str) -> dict[str, Any]:
    if path.startswith("/fhir/"):
        return {"application/fhir+json": {"schema": {"type": "object", "description": "An OperationOutcome."}}}
    return {PROBLEM_JSON: {"schema": ProblemSchema}}
