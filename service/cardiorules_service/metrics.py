"""Prometheus metrics. Latency is summed over a server's processes; job figures are read from the database."""

import os
from collections.abc import Iterator

from prometheus_client import REGISTRY, CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from sqlalchemy import func, select

from cardiorules.backend import counters, jobs, schema
from cardiorules.backend.database import Now
from cardiorules.backend.store import Store

LATENCY = Histogram(
    "cardiorules_request_seconds",
    "Time to answer a request.",
    ["method", "route", "status"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60),
)


class _JobCollector:
    """A Prometheus collector that reads the figures about jobs from the database."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[Metric]:
        """Yield the metrics as they are now."""
        oldest_age = Now() - func.min(schema.jobs.c.created_at)
        # The parts of a long loop do not wait for a worker, since their own job works through them.
        is_waiting = jobs.is_ready() & (schema.jobs.c.kind != jobs.LOOP_PART)
        measuring_queue = select(func.count(), oldest_age).where(is_waiting)
        counting_running = select(func.count()).where(schema.jobs.c.state == "running")
        ended = CounterMetricFamily("cardiorules_jobs", "Jobs that have ended.", labels=["state"])
        with self._store.database.connect() as connection:
            depth, age = connection.execute(measuring_queue).one()
            running = connection.execute(counting_running).scalar_one()
            for state in jobs.ENDED:
                ended.add_metric([state], counters.read(connection, f"jobs:{state}"))
        yield GaugeMetricFamily("cardiorules_queue_depth", "Jobs waiting for a worker.", depth)
        yield GaugeMetricFamily("cardiorules_queue_age_seconds", "Age of the oldest waiting job.", age or 0)
        yield GaugeMetricFamily("cardiorules_jobs_running", "Jobs on a worker now.", running)
        yield ended


def exposition(store: Store) -> bytes:
    """Write the server's metrics, and those of the store's jobs, in Prometheus's text format."""
    registry = CollectorRegistry()
    registry.register(_JobCollector(store))
    is_under_gunicorn = "PROMETHEUS_MULTIPROC_DIR" in os.environ
    if is_under_gunicorn:
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
        return generate_latest(registry)
    return generate_latest(REGISTRY) + generate_latest(registry)
