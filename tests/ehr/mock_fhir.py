"""A FHIR server on loopback, which searches one patient's Bundle and can be told to misbehave."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qs, urlencode, urlsplit

TOKEN = "opaque-fhir-token"


class Seen(NamedTuple):
    """A request that the server got."""

    path: str
    query: dict
    headers: dict


def searchset(resources, next_url=None, **more):
    page = {"resourceType": "Bundle", "type": "searchset", "entry": [{"resource": one} for one in resources], **more}
    if next_url:
        page["link"] = [{"relation": "next", "url": next_url}]
    return page


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        mock, address = self.server.mock, urlsplit(self.path)
        self.query = {name: values[0] for name, values in parse_qs(address.query).items()}
        mock.seen.append(Seen(address.path, self.query, dict(self.headers)))
        self.name = address.path.removeprefix("/r4").strip("/")
        mock.answers.get(self.name, mock.serve)(self)

    def handle(self):
        # The service hangs up on answers that are too slow or too large.
        with suppress(OSError):
            super().handle()

    def reply(self, content, status=200, headers=()):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/fhir+json",
            "Content-Length": len(body),
            **dict(headers),
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


def fails(status, **headers):
    """An answer with this status, for `MockFhir.answers`."""
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return lambda request: request.reply({"resourceType": "OperationOutcome"}, status, headers)


def gives(content, **headers):
    """An answer with this content, for `MockFhir.answers`."""
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return lambda request: request.reply(content, headers=headers)


class MockFhir:
    """The server. `answers` leads from a path under the base to a function that answers in the server's place."""

    def __init__(self, tls=None):
        self.resources, self.seen, self.answers = [], [], {}
        self.page_size, self.sorts, self.refused_parameters = 1000, True, set()
        self.released = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.mock = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"
        self.base = f"{self.origin}/r4"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.released.set()
        self._server.shutdown()
        self._server.server_close()

    def hold(self, record):
        self.resources = [entry["resource"] for entry in record["entry"]]

    def asked(self):
        """The paths that were asked for, under the base and sorted."""
        return sorted(request.path.removeprefix("/r4/") for request in self.seen)

    def hang(self, request):
        """Answer only when the test lets it."""
        self.released.wait()
        self.serve(request)

    def drip(self, request):
        """Begin an answer, and go on with it a byte at a time for ever."""
        request.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 1000000\r\n\r\n")
        while not self.released.wait(0.02):
            request.wfile.write(b" ")

    def serve(self, request):
        kind, _, wanted_id = request.name.partition("/")
        found = [resource for resource in self.resources if resource["resourceType"] == kind]
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            fails(401)(request)
        elif self.refused_parameters & request.query.keys():
            fails(400)(request)
        elif wanted_id:
            found = [resource for resource in found if resource["id"] == wanted_id]
            (gives(found[0]) if found else fails(404))(request)
        else:
            request.reply(self._page(kind, found, request.query))

    def _page(self, kind, found, query):
        found = [one for one in found if one["subject"]["reference"] == f"Patient/{query['patient']}"]
        if "status" in query:
            found = [one for one in found if one["status"] == query["status"]]
        if "code" in query:
            wanted = query["code"].split(",")
            found = [one for one in found if any(f"{c['system']}|{c['code']}" in wanted for c in one["code"]["coding"])]
        if "_sort" in query and self.sorts:
            found.sort(key=lambda one: one["effectiveDateTime"], reverse=True)
        start = int(query.get("start", 0))
        end = start + min(self.page_size, int(query.get("_count", self.page_size)))
        next_url = f"{self.base}/{kind}?{urlencode(query | {'start': end})}" if end < len(found) else None
        page = searchset(found[start:end], next_url, total=len(found))
        if start:
            previous = {"relation": "previous", "url": f"{self.base}/{kind}?{urlencode(query | {'start': 0})}"}
            page["link"] = [*page.get("link", []), previous]
        return page
