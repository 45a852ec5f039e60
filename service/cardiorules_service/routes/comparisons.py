from typing import Any

from flask import Response

from cardiorules.backend import datasets, jobs, schema
from cardiorules.backend.records import Idempotency, NotFoundError, Row
from cardiorules.predict.comparison.design import ComparisonRequestSchema, Design
from cardiorules_service.answers import answer
from cardiorules_service.context import caller, own, store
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

    def submit(request_key: Idempotency) -> Row:
        found = [
            own(schema.datasets, one["dataset_id"], f"datasets.{at}.dataset_id")
            for at, one in enumerate(body["datasets"])
        ]
        for one, dataset in zip(body["datasets"], found, strict=True):
            one["options"] = datasets.without_other_outcomes(dataset, one["options"])
        design = Design.checked(body, [datasets.load_table(store(), dataset) for dataset in found])
        inputs = [dataset.id for dataset in found]
        return jobs.submit(store(), caller().tenant, "comparison", design.spec, inputs, request_key, design.folds)

    return accept(submit, wake=min(len(body["datasets"]) * body["folds"] * body["repeats"], 64))


@routes.operation("GET /v1/comparisons/<job_id>", ANALYST, ComparisonSchema)
def get_comparison(job_id: str) -> Response:
    """Get a comparison's job, with its `result` once it has succeeded."""
    job = own(schema.jobs, job_id)
    if job.kind != "comparison":
        raise NotFoundError("id", "This job is not a comparison.")
    return answer(describe(job) | {"result": job.result})
