"""Deleting records together with their stored files."""

from sqlalchemy import ColumnElement, Table, delete, exists, select

from cardiorules.backend import jobs, removals, schema
from cardiorules.backend.database import SECONDS_A_DAY, Now
from cardiorules.backend.records import ConflictError
from cardiorules.backend.store import Store

_IS_PUBLISHED = exists().where(schema.publications.c.ruleset_id == schema.rulesets.c.id)


def delete_dataset(store: Store, dataset_id: str) -> None:
    """Delete the dataset with this id from the store, and cancel its unfinished jobs.

    Its rule sets stay, since they hold counts and no patients.
    """
    _delete_with_files(store, schema.datasets, schema.datasets.c.id == dataset_id)
    removals.remove_due_folders(store)


def delete_ruleset(store: Store, ruleset_id: str) -> None:
    """Delete the rule set with this id from the store.

    Raises:
        ConflictError: It is a version of a publication.
    """
    deletable = (schema.rulesets.c.id == ruleset_id) & ~_IS_PUBLISHED
    if not _delete_with_files(store, schema.rulesets, deletable):
        raise ConflictError("id", "This rule set is, or was, a version of a publication. Delete the publication first.")
    removals.remove_due_folders(store)


def delete_job(store: Store, job_id: str) -> None:
    """Cancel the job with this id, and delete it from the store."""
    is_the_job = schema.jobs.c.id == job_id
    with store.database.begin() as connection:
        jobs.cancel(connection, is_the_job)
        connection.execute(delete(schema.jobs).where(is_the_job))


def delete_older_than(store: Store, days: float) -> None:
    """Delete the store's datasets, rule sets and ended jobs that are more than `days` old.

    Whatever an unfinished job reads is spared, and so is a published rule set.
    """
    cutoff = Now() - days * SECONDS_A_DAY
    in_use = select(schema.job_inputs.c.input_id).join(schema.jobs).where(schema.jobs.c.state.in_(jobs.ACTIVE))

    def is_old_and_unused(sql_table: Table) -> ColumnElement[bool]:
        return (sql_table.c.created_at < cutoff) & sql_table.c.id.not_in(in_use)

    _delete_with_files(store, schema.datasets, is_old_and_unused(schema.datasets))
    _delete_with_files(store, schema.rulesets, is_old_and_unused(schema.rulesets) & ~_IS_PUBLISHED)
    # A job's parts are deleted with it, by their foreign key.
    old_jobs = delete(schema.jobs).where(schema.jobs.c.finished_at < cutoff, schema.jobs.c.parent_id.is_(None))
    with store.database.begin() as connection:
        connection.execute(old_jobs)


def _delete_with_files(store: Store, sql_table: Table, which: ColumnElement[bool]) -> bool:
    """Delete records, schedule their folders' removal and cancel the jobs that read them. Say if there were any."""
    deleting = delete(sql_table).where(which).returning(sql_table.c.id, sql_table.c.folder)
    with store.database.begin() as connection:
        deleted = connection.execute(deleting).all()
        for record in deleted:
            removals.schedule(connection, record.folder)
            readers = select(schema.job_inputs.c.job_id).where(schema.job_inputs.c.input_id == record.id)
            jobs.cancel(connection, schema.jobs.c.id.in_(readers))
    return bool(deleted)
