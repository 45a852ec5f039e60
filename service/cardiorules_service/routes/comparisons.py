"""Submitting a comparison of classifiers, and getting its result."""

from dataclasses import replace
from typing import Any

from flask import Response

from cardiorules.backend import datasets, jobs, schema
from cardiorules.backend.records import Idempotency, NotFoundError, Row
from cardiorules.predict.comparison.design import ComparisonRequestSchema, Design
from cardiorules.readers.dataset import without_other_outcomes
from cardiorules.runtime.values import as_json
from cardiorules_service.answers import answer
from cardiorules_service.context import caller, find_record, store
from cardiorules_service.plans import tables_of
from cardiorules_service.routes.jobs import accept, describe
from cardiorules_service.routing import ANALYST, IDEMPOTENCY_KEY, Routes
from cardiorules_service.schemas.comparisons import ComparisonSchema
from cardiorules_service.schemas.jobs import JobSchema

routes = Routes("comparisons", "Do the rules predict better than the score? A comparison is a job, a task a fold.")

_EXAMPLE = {
    "datasets": [{"dataset_id": "3f9a1c5be2d04a7c8b6e1d20", "outcome": {"column": "chd", "value": 1}}],
    "classifiers": ["framingham", "c45", "cmar"],
}


@routes.operation(
    "POST /v1/comparisons",
    ANALYST,
    JobSchema,
    202,
    body=ComparisonRequestSchema,
    example=_EXAMPLE,
    parameters=[IDEMPOTENCY_KEY],
)
def submit_comparison(body: dict[str, Any]) -> Response:
    """Submit a seeded, repeated, stratified cross-validation. Follow, cancel and delete it as any job."""

    requested = Design.from_loaded(body)

    def submit(request_key: Idempotency) -> Row:
        rows = []
        compared = []
        for position, dataset in enumerate(requested.datasets):
            row = find_record(schema.datasets, dataset.dataset_id, f"datasets.{position}.dataset_id")
            rows.append(row)
            options = without_other_outcomes(datasets.description_of(store(), row), dataset.options)
            compared.append(replace(dataset, options=options))
        tables = tables_of(rows)
        design = replace(requested, datasets=compared).fitted_to(tables)
        inputs = [row.id for row in rows]
        parts = [fold._asdict() for fold in design.all_folds]
        return jobs.submit(store(), caller().tenant, "comparison", as_json(design), inputs, request_key, parts)

    return accept(submit, wake=min(len(requested.datasets) * requested.folds * requested.repeats, 64))


@routes.operation("GET /v1/comparisons/<job_id>", ANALYST, ComparisonSchema)
def get_comparison(job_id: str) -> Response:
    """Get a comparison's job, with its `result` once it has succeeded."""
    job = find_record(schema.jobs, job_id)
    if job.kind != "comparison":
        raise NotFoundError("id", "This job is not a comparison.")
    return answer(describe(job) | {"result": job.result})
