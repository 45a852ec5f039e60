"""The Flask application, and what happens around every request."""

import logging
import re
import time
from collections.abc import Sequence
from functools import cache
from typing import Any

from flask import Flask, Response, g, request
from flask_cors import CORS
from sqlalchemy.exc import SQLAlchemyError
from werkzeug.exceptions import NotFound

from cardiorules.backend import broker, logs
from cardiorules.backend.database import new_id
from cardiorules.backend.store import Store
from cardiorules_service.audit import AuditTrail
from cardiorules_service.auth import Gate
from cardiorules_service.context import Caller
from cardiorules_service.contract import build_api
from cardiorules_service.counting import Counting
from cardiorules_service.load.admission import Admission
from cardiorules_service.load.desks import Desks
from cardiorules_service.load.job_watch import JobWatch
from cardiorules_service.metrics import LATENCY
from cardiorules_service.prefix import Prefixed
from cardiorules_service.problems import answer_error, answer_errors_as_problems

_REQUEST_ID = re.compile(r"[\w.-]{8,64}", re.ASCII)
_METHODS = {"GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS"}
_PROBES = ("/healthz", "/readyz", "/metrics")
_SCOPES_OF_EHR_PODS = {"ehr", "metrics"}
_SAFE_HEADERS = [("X-Content-Type-Options", "nosniff"), ("Cache-Control", "no-store")]

log = logging.getLogger(__name__)


class _App(Flask):
    """A Flask application whose views run where and when its `Admission` says."""

    def dispatch_request(self) -> Any:
        """Answer the current request."""
        return self.extensions["admission"].dispatch(super().dispatch_request)


def create_app(store: Store, desks: Desks | None = None) -> Flask:
    """Make the application that serves this `store`. It hands heavy requests to the processes at `desks`, if any."""
    app = _App(__name__, static_folder=None)
    app.url_map.merge_slashes = False
    app.extensions["store"] = store
    app.extensions["gate"] = Gate(store)
    app.extensions["audit"] = AuditTrail(store)
    app.extensions["counting"] = Counting(store)
    app.extensions["celery"] = broker.celery_app(store.settings)
    app.extensions["admission"] = Admission(store.settings, desks)
    app.extensions["job_watch"] = JobWatch(store)
    build_api(app)
    app.wsgi_app = Prefixed(app, store.settings.public_url)  # type: ignore[method-assign]
    answer_errors_as_problems(app)
    if store.settings.cors_origins:
        _allow_origins(app, store.settings.cors_origins)

    @app.before_request
    def before_request() -> None:
        g.started = time.perf_counter()
        logs.context.set({"request_id": _request_id()})
        _admit_caller(app)

    @app.after_request
    def after_request(response: Response) -> Response:
        request_id = (logs.context.get() or {})["request_id"]
        try:
            _audit_request(app, request_id, response.status_code)
        except SQLAlchemyError as error:
            # No answer about a patient leaves without its record.
            response.close()
            response = answer_error(error)
        _record_request(response.status_code)
        response.headers.extend([("X-Request-Id", request_id), *_SAFE_HEADERS])
        return response

    return app


def _allow_origins(app: Flask, origins: Sequence[str]) -> None:
    # flask-cors would take an origin with a special character for a pattern.
    exact_origins = [re.compile(re.escape(origin) + r"\Z") for origin in origins]
    CORS(
        app,
        resources=[r"/cds-services.*", r"/fhir/.*"],
        origins=exact_origins,
        methods=["GET", "POST"],
        allow_headers=["Authorization", "Content-Type"],
        always_send=False,
    )


def _request_id() -> str:
    """Return the caller's X-Request-Id if it is safe to log, and otherwise a new one."""
    sent_id: str = request.environ.get("HTTP_X_REQUEST_ID", "")
    return sent_id if _REQUEST_ID.fullmatch(sent_id) else new_id()


def _admit_caller(app: Flask) -> None:
    """Identify the caller, and refuse one who may not use the route."""
    view = app.view_functions.get(request.endpoint or "")
    scopes = getattr(view, "scopes", ())
    if not scopes:
        return
    if app.extensions["store"].settings.routes == "ehr" and _SCOPES_OF_EHR_PODS.isdisjoint(scopes):
        raise NotFound
    # A browser's CORS preflight carries no credentials.
    if request.method == "OPTIONS":
        return
    gate: Gate = app.extensions["gate"]
    g.caller = gate.identify(request)
    gate.admit(g.caller, scopes)


def _audit_request(app: Flask, request_id: str, status: int) -> None:
    """Add the request to the audit trail, if its route is audited and its caller known."""
    url_rule = request.url_rule
    if url_rule and "caller" in g and getattr(app.view_functions[url_rule.endpoint], "audited", False):
        details = {"request_id": request_id, **g.get("audit", {})}
        app.extensions["audit"].record(g.caller, f"{request.method} {url_rule.rule}", status, details)


def _record_request(status: int) -> None:
    """Add the request to the metrics and the log."""
    # Each use of Flask's proxies costs a look-up, so each is used as little as can be.
    state = vars(g._get_current_object())
    url_rule = request.url_rule
    seconds = time.perf_counter() - state["started"]
    caller: Caller | None = state.get("caller")
    # Only known methods and the route's pattern are recorded: a caller could put anything in an address.
    method = request.method if request.method in _METHODS else "other"
    route = url_rule.rule if url_rule else "unknown"

    _latency(method, route, status).observe(seconds)

    fields = {"method": method, "route": route, "status": status, "seconds": round(seconds, 4)}
    if caller:
        fields["tenant"] = caller.tenant
    is_healthy_probe = route in _PROBES and status == 200
    log.log(logging.DEBUG if is_healthy_probe else logging.INFO, "request", extra={"fields": fields})


@cache
def _latency(method: str, route: str, status: int) -> Any:
    return LATENCY.labels(method, route, status)
