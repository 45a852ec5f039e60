"""Puts the application together, with what happens around every request."""

import logging
import re
import time
from functools import cache
from typing import Any

from flask import Flask, Response, g, request
from flask_cors import CORS
from werkzeug.exceptions import NotFound

from cardiorules.backend import broker, logs
from cardiorules.backend.database import new_id
from cardiorules.backend.store import Store
from cardiorules_service.audit import AuditTrail
from cardiorules_service.auth import Gate
from cardiorules_service.contract import build_api
from cardiorules_service.metrics import LATENCY
from cardiorules_service.problems import answer_errors_as_problems
from cardiorules_service.routing import MAX_JSON_BYTES

_REQUEST_ID = re.compile(r"[\w.-]{8,64}", re.ASCII)
_METHODS = {"GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS"}
_SAFE_HEADERS = [("X-Content-Type-Options", "nosniff"), ("Cache-Control", "no-store")]

log = logging.getLogger(__name__)


def create_app(store: Store) -> Flask:
    app, gate, trail = Flask(__name__, static_folder=None), Gate(store), AuditTrail(store)
    app.config["MAX_CONTENT_LENGTH"] = MAX_JSON_BYTES
    app.url_map.merge_slashes = False
    app.extensions |= {"store": store, "gate": gate, "audit": trail, "celery": broker.celery_app(store.settings)}
    build_api(app)
    answer_errors_as_problems(app)
    if store.settings.cors_origins:
        # Exact origins: flask-cors would take one with a special character for a pattern.
        origins = [re.compile(re.escape(origin) + r"\Z") for origin in store.settings.cors_origins]
        CORS(app, resources=[r"/cds-services.*", r"/fhir/.*"], origins=origins, methods=["GET", "POST"],
             allow_headers=["Authorization", "Content-Type"], always_send=False)  # fmt: skip

    @app.before_request
    def admit() -> None:
        sent = request.environ.get("HTTP_X_REQUEST_ID", "")
        g.started = time.perf_counter()
        logs.context.set({"request_id": sent if _REQUEST_ID.fullmatch(sent) else new_id()})
        scopes = getattr(app.view_functions.get(request.endpoint or ""), "scopes", ())
        if scopes and store.settings.routes == "ehr" and not {"ehr", "metrics"} & set(scopes):
            raise NotFound
        if scopes and request.method != "OPTIONS":
            g.caller = gate.identify(request)
            gate.admit(g.caller, scopes)

    @app.after_request
    def account(response: Response) -> Response:
        seconds, status, state = time.perf_counter() - g.started, response.status_code, vars(g._get_current_object())
        rule, caller, request_id = request.url_rule, state.get("caller"), (logs.context.get() or {})["request_id"]
        # The route's pattern, never the address: a caller could put anything there.
        method, route = request.method if request.method in _METHODS else "other", rule.rule if rule else "unknown"
        _latency(method, route, status).observe(seconds)
        if caller and rule and getattr(app.view_functions[rule.endpoint], "audited", False):
            trail.record(caller, f"{method} {route}", status, {"request_id": request_id, **state.get("audit", {})})
        fields = {"method": method, "route": route, "status": status, "seconds": round(seconds, 4)}
        level = logging.DEBUG if route in ("/healthz", "/readyz", "/metrics") and status == 200 else logging.INFO
        log.log(level, "request", extra={"fields": fields | ({"tenant": caller.tenant} if caller else {})})
        response.headers.extend([("X-Request-Id", request_id), *_SAFE_HEADERS])
        return response

    return app


@cache
def _latency(method: str, route: str, status: int) -> Any:
    return LATENCY.labels(method, route, status)
