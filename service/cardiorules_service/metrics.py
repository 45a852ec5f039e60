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


class _Jobs:
    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[Metric]:
        job = schema.jobs.c
        with self._store.database.connect() as connection:
            depth, age = connection.execute(
                select(func.count(), Now() - func.min(job.created_at)).where(jobs.is_ready())
            ).one()
            running = connection.execute(select(func.count()).where(job.state == "running")).scalar_one()
            outcomes = CounterMetricFamily("cardiorules_jobs", "Jobs that have ended.", labels=["state"])
            for state in jobs.ENDED:
                outcomes.add_metric([state], counters.read(connection, f"jobs:{state}"))
        yield GaugeMetricFamily("cardiorules_queue_depth", "Jobs waiting for a worker.", depth)
        yield GaugeMetricFamily("cardiorules_queue_age_seconds", "Age of the oldest waiting job.", age or 0)
        yield GaugeMetricFamily("cardiorules_jobs_running", "Jobs on a worker now.", running)
        yield outcomes


def exposition(store: Store) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Jobs(store))
    if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
        return generate_latest(REGISTRY) + generate_latest(registry)
    MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry)
