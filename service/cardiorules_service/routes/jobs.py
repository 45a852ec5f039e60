"""Submitting, following and cancelling jobs."""

from collections.abc import Callable
from typing import Any

import orjson
from flask import Response, current_app, request

from cardiorules.backend import broker, datasets, deletion, jobs, logs, records, schema
from cardiorules.backend.records import ConflictError, Idempotency, Row, iso_time
from cardiorules.predict.jobs import JOB_READER
from cardiorules.readers.dataset import without_other_outcomes
from cardiorules_service.answers import answer, location, no_content, page_of_records
from cardiorules_service.context import caller, find_record, store
from cardiorules_service.plans import inputs_of, plan_for
from cardiorules_service.routing import ANALYST, IDEMPOTENCY_KEY, Routes, idempotency, json_body
from cardiorules_service.schemas.common import list_of
from cardiorules_service.schemas.job_examples import JOB_EXAMPLES
from cardiorules_service.schemas.jobs import JobQuerySchema, JobRequestSchema, JobSchema, WaitQuerySchema

routes = Routes("jobs", "Mining runs on workers. A job that was accepted always ends, exactly once.")

_EXAMPLES = {"content": {"application/json": {"examples": JOB_EXAMPLES}}}


@routes.operation(
    "POST /v1/jobs", ANALYST, JobSchema, 202, body=JobRequestSchema, requestBody=_EXAMPLES, parameters=[IDEMPOTENCY_KEY]
)
def submit_job(body: dict[str, Any]) -> Response:
    """Submit a mining job.

    The job is checked against its dataset here, so a wrong column or threshold is refused at once. The examples
    show the usual jobs, and the schema describes every option, the common ones first.
    """

    def submit(request_key: Idempotency) -> Row:
        dataset = find_record(schema.datasets, body.pop("dataset_id"), "dataset_id")
        requested = JOB_READER.build(without_other_outcomes(datasets.description_of(store(), dataset), body))
        spec = plan_for(dataset, requested).spec
        stored = {"dataset_id": dataset.id, **spec.to_json()}
        return jobs.submit(store(), caller().tenant, "mining", stored, inputs_of(dataset, spec), request_key)

    return accept(submit)


def accept(submit: Callable[[Idempotency], Row], wake: int = 1) -> Response:
    """Answer 202 for a job. `submit` stores it, unless this same request has already; `wake` workers are told."""
    request_key = idempotency(orjson.dumps(json_body(request), option=orjson.OPT_SORT_KEYS))
    job = records.made_by_same_request(store(), schema.jobs, caller().tenant, request_key) or submit(request_key)
    logs.context.set({**(logs.context.get() or {}), "job_id": job.id})
    broker.announce(current_app.extensions["celery"], wake)
    return answer(describe(job), 202, location(f"/v1/jobs/{job.id}"))


@routes.operation("GET /v1/jobs", ANALYST, list_of(JobSchema), query=JobQuerySchema)
def list_jobs(query: dict[str, Any]) -> Response:
    """List jobs, newest first."""
    in_state = [schema.jobs.c.state == query["state"]] if "state" in query else []
    return page_of_records(schema.jobs, query, describe, schema.jobs.c.parent_id.is_(None), *in_state)


@routes.operation("GET /v1/jobs/<job_id>", ANALYST, JobSchema, query=WaitQuerySchema)
def get_job(job_id: str, query: dict[str, Any]) -> Response:
    """Get a job's state and progress."""
    job = find_record(schema.jobs, job_id)
    if job.state in jobs.ACTIVE and query["wait"]:
        current_app.extensions["job_watch"].wait(job.id, query["wait"])
        job = find_record(schema.jobs, job_id)
    return answer(describe(job))


@routes.operation("POST /v1/jobs/<job_id>/cancel", ANALYST, JobSchema)
def cancel_job(job_id: str) -> Response:
    """Cancel a job that has not ended."""
    job = find_record(schema.jobs, job_id)
    with store().database.begin() as connection:
        jobs.cancel(connection, schema.jobs.c.id == job.id)
    job = find_record(schema.jobs, job_id)
    if job.state != "cancelled":
        raise ConflictError("id", f"The job has already {job.state}.")
    return answer(describe(job))


@routes.operation("DELETE /v1/jobs/<job_id>", ANALYST, status=204)
def delete_job(job_id: str) -> Response:
    """Delete a job, cancelling it if it has not ended. Its rule set stays."""
    deletion.delete_job(store(), find_record(schema.jobs, job_id).id)
    return no_content()


def describe(job: Row) -> dict[str, Any]:
    """A job as the API shows it."""
    state, progress = jobs.state_of_whole(store(), job)
    return {
        "id": job.id,
        "kind": job.kind,
        "state": state,
        "progress": round(progress, 3),
        "step": job.step,
        "attempts": job.attempt,
        "error": job.error,
        "ruleset_id": job.ruleset_id,
        "spec": job.spec,
        **{name: iso_time(getattr(job, name)) for name in ("created_at", "started_at", "finished_at")},
    }
