"""Deleting records together with their stored bytes."""

from sqlalchemy import ColumnElement, Table, delete, exists, select

from cardiorules.backend import jobs, removals, schema
from cardiorules.backend.database import Now
from cardiorules.backend.records import ConflictError
from cardiorules.backend.store import Store

_PUBLISHED = exists().where(schema.publications.c.ruleset_id == schema.rulesets.c.id)


def delete_dataset(store: Store, dataset_id: str) -> None:
    """Its unfinished jobs are cancelled. Its rule sets hold counts, not patients, and stay."""
    _delete_with_files(store, schema.datasets, schema.datasets.c.id == dataset_id)
    removals.clear(store)


def delete_ruleset(store: Store, ruleset_id: str) -> None:
    if not _delete_with_files(store, schema.rulesets, (schema.rulesets.c.id == ruleset_id) & ~_PUBLISHED):
        raise ConflictError("id", "This rule set is, or was, a version of a publication. Delete the publication first.")
    removals.clear(store)


def delete_job(store: Store, job_id: str) -> None:
    with store.database.begin() as connection:
        jobs.cancel(connection, schema.jobs.c.id == job_id)
        connection.execute(delete(schema.jobs).where(schema.jobs.c.id == job_id))


def delete_older_than(store: Store, days: float) -> None:
    cutoff, job = Now() - days * 86400, schema.jobs.c
    in_use = select(schema.job_inputs.c.input_id).join(schema.jobs).where(job.state.in_(jobs.ACTIVE))
    for table, spared in ((schema.datasets, False), (schema.rulesets, _PUBLISHED)):
        _delete_with_files(store, table, (table.c.created_at < cutoff) & ~(table.c.id.in_(in_use) | spared))
    with store.database.begin() as connection:
        connection.execute(delete(schema.jobs).where(job.finished_at < cutoff, job.parent_id.is_(None)))


def _delete_with_files(store: Store, table: Table, which: ColumnElement[bool]) -> bool:
    inputs = schema.job_inputs.c
    with store.database.begin() as connection:
        deleted = connection.execute(delete(table).where(which).returning(table.c.id, table.c.folder)).all()
        for record in deleted:
            removals.note(connection, record.folder)
            jobs.cancel(connection, schema.jobs.c.id.in_(select(inputs.job_id).where(inputs.input_id == record.id)))
    return bool(deleted)
