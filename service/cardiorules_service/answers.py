"""Writing responses. marshmallow checks input and describes output; orjson writes it, many times faster."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

import orjson
from flask import Response, request
from sqlalchemy import ColumnElement, Table

from cardiorules.backend import records
from cardiorules_service.context import caller, store

FHIR_JSON = "application/fhir+json"
_ITEMS_A_PIECE = 50


def answer(
    body: Any, status: int = 200, headers: Mapping[str, str] | None = None, content_type: str = "application/json"
) -> Response:
    """Make a response.

    Args:
        body: A value to write as JSON, or bytes to send as they are.
        status: The HTTP status.
        headers: Further headers.
        content_type: The body's media type.
    """
    data = body if isinstance(body, bytes) else orjson.dumps(body)
    return Response(data, status, headers, content_type=content_type)


def location(path: str) -> dict[str, str]:
    """Make the header that points to a `path` of this service, under whatever prefix it is served."""
    return {"Location": f"{request.script_root}{path}"}


def no_content() -> Response:
    """Make an empty response, with the status 204."""
    response = Response(status=204)
    del response.headers["Content-Type"]
    return response


def whole_list(items: Sequence[Any]) -> Response:
    """Answer with all of the items as a list of one page."""
    return answer({"items": items, "total": len(items), "next": None})


def whole_list_in_pieces(items: Sequence[Any]) -> Response:
    """Like `whole_list`, for `items` whose JSON may be too large to hold in memory at once."""
    if len(items) <= _ITEMS_A_PIECE:
        return whole_list(items)

    def pieces() -> Iterator[bytes]:
        yield b'{"items":['
        for start in range(0, len(items), _ITEMS_A_PIECE):
            separator = b"," if start else b""
            yield separator + b",".join(map(orjson.dumps, items[start : start + _ITEMS_A_PIECE]))
        yield b'],"total":%d,"next":null}' % len(items)

    return Response(pieces(), content_type="application/json")


def page(items: Sequence[Any], total: int, query: Mapping[str, Any]) -> Response:
    """Answer with one page of a list, and the address of the next.

    Args:
        items: What is on the page.
        total: The number of items on all pages.
        query: The request's checked query, with the page's `offset`.
    """
    next_offset = query["offset"] + len(items)
    has_next = len(items) > 0 and next_offset < total
    next_address = _address_with_offset(next_offset) if has_next else None
    return answer({"items": items, "total": total, "next": next_address})


def page_of_records(
    sql_table: Table,
    query: Mapping[str, Any],
    describe: Callable[[records.Row], Any],
    *conditions: ColumnElement[bool],
) -> Response:
    """Answer with one page of the calling tenant's records, newest first.

    Args:
        sql_table: The kind of record.
        query: The request's checked query, with the page's `offset` and `limit`.
        describe: Turns a record into its JSON.
        *conditions: What else the records must meet.
    """
    rows, total = records.page(store(), sql_table, caller().tenant, query["offset"], query["limit"], *conditions)
    return page([describe(row) for row in rows], total, query)


def _address_with_offset(offset: int) -> str:
    parameters = [(name, value) for name, value in request.args.items(multi=True) if name != "offset"]
    parameters.append(("offset", str(offset)))
    # Relative, so that it is right behind any proxy and no Host header can redirect a key.
    return f"{request.script_root}{request.path}?{urlencode(parameters)}"
