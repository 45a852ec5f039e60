"""The routes for probes and monitoring."""

from flask import Response
from marshmallow import Schema
from prometheus_client import CONTENT_TYPE_LATEST

from cardiorules.backend import database
from cardiorules_service import metrics
from cardiorules_service.answers import answer
from cardiorules_service.context import store
from cardiorules_service.problems import ProblemError
from cardiorules_service.routing import PUBLIC, Routes
from cardiorules_service.schemas.common import text

routes = Routes("operations", "For probes and monitoring.")


# The answer of both probes. A docstring here would be published in the contract.
class HealthSchema(Schema):
    status = text()


@routes.operation("GET /healthz", PUBLIC, HealthSchema)
def check_health() -> Response:
    """Say that the process is alive."""
    return answer({"status": "ok"})


@routes.operation("GET /readyz", PUBLIC, HealthSchema)
def check_readiness() -> Response:
    """Say that the database takes changes and the storage answers; 503 otherwise.

    The broker is not needed: a job accepted while it is down runs when it is back.
    """
    database.check_writable(store().database)
    store().objects.check()
    if store().room_for_calls.is_exhausted():
        raise ProblemError(503, "disk-full", "The database's disk is full, so EHR calls cannot be audited.")
    # A replica that is not ready gets no requests, and then nothing could be deleted to make room.
    return answer({"status": "storage-full" if store().objects.is_full() else "ready"})


@routes.operation("GET /metrics", ("admin", "metrics"), also=["text/plain"])
def get_metrics() -> Response:
    """Get Prometheus metrics. They name no tenant."""
    return Response(metrics.exposition(store()), content_type=CONTENT_TYPE_LATEST)
