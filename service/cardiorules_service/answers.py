"""Writing responses. marshmallow checks input and describes output; orjson writes it, many times faster."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

import orjson
from flask import Response, request
from sqlalchemy import ColumnElement, Table

from cardiorules.backend import records
from cardiorules_service.context import caller, store

FHIR_JSON = "application/fhir+json"


def answer(
    body: Any, status: int = 200, headers: Mapping[str, str] | None = None, content_type: str = "application/json"
) -> Response:
    return Response(body if isinstance(body, bytes) else orjson.dumps(body), status, headers, content_type=content_type)


def nothing() -> Response:
    response = Response(status=204)
    del response.headers["Content-Type"]
    return response


def whole_list(items: Sequence[Any]) -> Response:
    return answer({"items": items, "total": len(items), "next": None})


def page(items: Sequence[Any], total: int, query: Mapping[str, Any]) -> Response:
    following = query["offset"] + len(items)
    kept = [(name, value) for name, value in request.args.items(multi=True) if name != "offset"]
    # Relative, so that it is right behind any proxy and no Host header can redirect a key.
    link = f"{request.script_root}{request.path}?{urlencode([*kept, ('offset', following)])}"
    return answer({"items": items, "total": total, "next": link if items and following < total else None})


def page_of_records(
    table: Table, query: Mapping[str, Any], describe: Callable[[records.Row], Any], *conditions: ColumnElement[bool]
) -> Response:
    found, total = records.page(store(), table, caller().tenant, query["offset"], query["limit"], *conditions)
    return page([describe(record) for record in found], total, query)
