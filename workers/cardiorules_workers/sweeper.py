"""Puts right whatever a fault left behind. Any number of sweepers may run at once."""

import logging
import time

from celery import Celery
from sqlalchemy import or_, select, update

from cardiorules.backend import broker, counters, deletion, jobs, removals, schema
from cardiorules.backend.database import Now
from cardiorules.backend.store import Store

_SWEEP_SECONDS = 1.0
_FIRST_REMINDER_SECONDS, _LONGEST_REMINDER_SECONDS = 3, 30

log = logging.getLogger(__name__)
job = schema.jobs.c


def sweep_for_ever(store: Store, app: Celery) -> None:
    while True:
        sweep(store, app)
        time.sleep(_SWEEP_SECONDS)


def sweep(store: Store, app: Celery) -> None:
    for chore in (_recover_lost_jobs, _share_workers, lambda store: _remind_workers(store, app), _tidy):
        try:
            chore(store)
        except Exception:
            log.warning("sweep failed", exc_info=True)


def _recover_lost_jobs(store: Store) -> None:
    if count := jobs.hand_back(store, job.lease_until < Now(), lost=True):
        log.warning("jobs lost their worker", extra={"fields": {"jobs": count}})


def _share_workers(store: Store) -> None:
    """While a tenant waits, one that runs at least two jobs more gives up its youngest."""
    waited = job.created_at < Now() - store.settings.fair_wait_seconds
    with store.database.connect() as connection:
        waiting = connection.scalars(select(job.tenant).where(jobs.is_ready(), waited).distinct()).all()
        running = connection.execute(select(job.id, job.tenant, job.started_at).where(job.state == "running")).all()
    held = {tenant: [row for row in running if row.tenant == tenant] for tenant in {row.tenant for row in running}}
    most = max(held.values(), key=len, default=[])
    if any(len(held.get(tenant, ())) + 2 <= len(most) for tenant in waiting):
        with store.database.begin() as connection:
            # One at a time over all sweepers, so that the freed slot is taken before the next is judged.
            turn = int(time.time() // store.settings.fair_wait_seconds)
            if counters.add(connection, f"sharing:{turn}", expires_at=time.time() + 3600) > 1:
                return
        jobs.hand_back(store, job.id == max(most, key=lambda row: row.started_at).id)


def _remind_workers(store: Store, app: Celery) -> None:
    """Announce waiting jobs again, at growing gaps, in case their message was lost."""
    silent, age = Now() - job.announced_at, job.announced_at - job.created_at
    due = or_(silent > _LONGEST_REMINDER_SECONDS, (silent > _FIRST_REMINDER_SECONDS) & (silent > age / 2))
    with store.database.connect() as connection:
        overdue = connection.scalars(select(job.id).where(jobs.is_ready(), due).limit(200)).all()
    if overdue and broker.announce(app, len(overdue)):
        with store.database.begin() as connection:
            connection.execute(
                update(schema.jobs).where(job.id.in_(overdue), job.state == "queued").values(announced_at=Now())
            )


def _tidy(store: Store) -> None:
    if store.settings.retention_days:
        deletion.delete_older_than(store, store.settings.retention_days)
    counters.drop_expired(store.database)
    removals.clear(store)
