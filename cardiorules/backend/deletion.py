"""Deleting records together with their stored files."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from sqlalchemy import ColumnElement, Connection, Table, delete, exists, select

from cardiorules.backend import jobs, rare_values, removals, schema
from cardiorules.backend.database import SECONDS_A_DAY, Now
from cardiorules.backend.records import ConflictError
from cardiorules.backend.storage_errors import StorageFullError
from cardiorules.backend.store import Store

Result = TypeVar("Result")

_IS_PUBLISHED = exists().where(schema.publications.c.ruleset_id == schema.rulesets.c.id)
_AUDIT_RECORDS_A_BATCH = 2000


def delete_dataset(store: Store, dataset_id: str) -> None:
    """Delete the dataset with this id from the store, and cancel its unfinished jobs.

    Its rule sets and jobs stay, without the values that few patients had.
    """
    with_room(store, lambda: _delete_datasets(store, schema.datasets.c.id == dataset_id))
    finish_deleting(store)


def delete_ruleset(store: Store, ruleset_id: str) -> None:
    """Delete the rule set with this id from the store.

    Raises:
        ConflictError: It is a version of a publication.
    """
    if not with_room(store, lambda: _delete_rulesets(store, schema.rulesets.c.id == ruleset_id)):
        raise ConflictError("id", "This rule set is, or was, a version of a publication. Delete the publication first.")
    finish_deleting(store)


def delete_job(store: Store, job_id: str) -> None:
    """Cancel the job with this id, and delete it from the store."""
    is_the_job = schema.jobs.c.id == job_id

    def cancel_and_delete() -> None:
        with store.database.begin() as connection:
            jobs.cancel(connection, is_the_job)
            connection.execute(delete(schema.jobs).where(is_the_job))
        removals.empty_log(store.database)

    with_room(store, cancel_and_delete)


def delete_older_than(store: Store, days: float) -> None:
    """Delete the store's datasets, rule sets and ended jobs that are more than `days` old.

    Whatever an unfinished job reads is spared, and so is a published rule set.
    """
    cutoff = Now() - days * SECONDS_A_DAY
    in_use = select(schema.job_inputs.c.input_id).join(schema.jobs).where(schema.jobs.c.state.in_(jobs.ACTIVE))

    def is_old_and_unused(sql_table: Table) -> ColumnElement[bool]:
        return (sql_table.c.created_at < cutoff) & sql_table.c.id.not_in(in_use)

    def delete_all() -> None:
        _delete_rulesets(store, is_old_and_unused(schema.rulesets))
        # A job's parts are deleted with it, by their foreign key.
        old_jobs = delete(schema.jobs).where(schema.jobs.c.finished_at < cutoff, schema.jobs.c.parent_id.is_(None))
        with store.database.begin() as connection:
            connection.execute(old_jobs)
        _delete_datasets(store, is_old_and_unused(schema.datasets))

    with_room(store, delete_all)


def delete_old_audit_records(store: Store) -> None:
    """Delete a batch of the store's audit records that have passed their age. EHR calls wait for a large one."""
    is_old = schema.audit.c.created_at < Now() - store.settings.audit_days * SECONDS_A_DAY
    with store.database.begin() as connection:
        old_ids = connection.scalars(select(schema.audit.c.id).where(is_old).limit(_AUDIT_RECORDS_A_BATCH)).all()
        if old_ids:
            connection.execute(delete(schema.audit).where(schema.audit.c.id.in_(old_ids)))


def finish_deleting(store: Store) -> None:
    """Remove and erase from the store whatever deleted records have left."""
    with_room(store, lambda: removals.remove_due_folders(store))
    if rare_values.any_ruleset_is(store, rare_values.DUE):
        from cardiorules.backend import erasure

        with_room(store, lambda: erasure.erase_due(store))


def with_room(store: Store, deleting: Callable[[], Result]) -> Result:
    """Call `deleting`, on a full disk in the room that the `store` keeps for that."""
    return store.room_for_deleting.lend_to(deleting, tidy=lambda: removals.empty_log(store.database))


def _delete_datasets(store: Store, which: ColumnElement[bool]) -> None:
    with store.database.connect() as connection:
        datasets = connection.execute(select(schema.datasets).where(which)).all()
    if not datasets:
        return
    # This imports the engine, which a sweeper seldom needs.
    from cardiorules.backend import erasure

    for dataset in datasets:
        # Only the table can say which values are rare. Without room, they are sorted as if it were gone already.
        with suppress(StorageFullError):
            erasure.sort_old_rulesets(store, schema.rulesets.c.dataset_id == dataset.id)
        eraser = erasure.eraser_for_jobs(store, dataset)
        with store.database.begin() as connection:
            if _delete_with_files(connection, schema.datasets, which & (schema.datasets.c.id == dataset.id)):
                erasure.erase_in_jobs(connection, dataset.id, eraser)
                erasure.mark_due(connection, dataset.tenant, dataset.id)


def _delete_rulesets(store: Store, which: ColumnElement[bool]) -> bool:
    with store.database.begin() as connection:
        return _delete_with_files(connection, schema.rulesets, which & ~_IS_PUBLISHED)


def _delete_with_files(connection: Connection, sql_table: Table, which: ColumnElement[bool]) -> bool:
    """Delete records, schedule their folders' removal and cancel the jobs that read them. Say if there were any."""
    deleted = connection.execute(delete(sql_table).where(which).returning(sql_table.c.id, sql_table.c.folder)).all()
    for record in deleted:
        removals.schedule(connection, record.folder)
        readers = select(schema.job_inputs.c.job_id).where(schema.job_inputs.c.input_id == record.id)
        jobs.cancel(connection, schema.jobs.c.id.in_(readers))
    return bool(deleted)
