"""The sweeper, which puts right whatever a fault left behind. Any number of sweepers may run at once."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable

from celery import Celery
from sqlalchemy import func, select, update

from cardiorules.backend import backlog, broker, counters, deletion, jobs, schema, unread_codes, upgrade, usage
from cardiorules.backend.database import Now, check_writable
from cardiorules.backend.records import Row
from cardiorules.backend.store import Store

_SWEEP_SECONDS = 1.0
_FIRST_REMINDER_SECONDS = 3
_LONGEST_REMINDER_SECONDS = 30
_REMINDERS_A_SWEEP = 200
_LAST_CHANCE_SECONDS = 1.0

log = logging.getLogger(__name__)
_job = schema.jobs.c


def sweep_for_ever(store: Store, app: Celery, after_each: Callable[[], None]) -> None:
    """Sweep the store once a second, waking workers through the Celery application `app`, and call `after_each`."""
    while True:
        sweep(store, app)
        after_each()
        time.sleep(_SWEEP_SECONDS)


def sweep(store: Store, app: Celery) -> None:
    """Do each chore once on the store, waking workers through `app`. A chore that fails does not stop the others."""
    chores: list[Callable[[], object]] = [
        lambda: _recover_lost_jobs(store),
        lambda: _share_workers(store),
        lambda: _remind_workers(store, app),
        lambda: backlog.drop_delivered(store.settings),
        lambda: _delete_old_data(store),
        lambda: deletion.finish_deleting(store),
        lambda: _drop_expired_records(store),
        lambda: upgrade.sort_old_rulesets(store, most=1),
        store.keep_room,
    ]
    for chore in chores:
        try:
            chore()
        except Exception:
            log.warning("sweep failed", exc_info=True)


def _recover_lost_jobs(store: Store) -> None:
    has_run_out = (_job.state == "running") & (_job.lease_until < Now())
    with store.database.connect() as connection:
        silent_ids = connection.scalars(select(_job.id).where(has_run_out)).all()
    if not silent_ids:
        return
    # While the database was down or read-only, nobody could renew a lease. A worker that lives does so at once.
    check_writable(store.database)
    time.sleep(_LAST_CHANCE_SECONDS)
    count = jobs.hand_back(store, _job.id.in_(silent_ids) & has_run_out, lost=True)
    if count:
        log.warning("jobs lost their worker", extra={"fields": {"jobs": count}})


def _share_workers(store: Store) -> None:
    """Free a slot for a tenant that has waited: one that runs at least two jobs more gives up its youngest."""
    # A job gets on without help, so the parts of its loops take no slot from anybody.
    has_waited = (_job.created_at < Now() - store.settings.fair_wait_seconds) & (_job.kind != jobs.LOOP_PART)
    with store.database.connect() as connection:
        waiting_tenants = connection.scalars(select(_job.tenant).where(jobs.is_ready(), has_waited).distinct()).all()
        listing = select(_job.id, _job.tenant, _job.kind, _job.started_at).where(_job.state == "running")
        running = connection.execute(listing).all()
    running_by_tenant: dict[str, list[Row]] = defaultdict(list)
    for job in running:
        running_by_tenant[job.tenant].append(job)
    jobs_of_busiest = max(running_by_tenant.values(), key=len, default=[])
    is_unfair = any(len(running_by_tenant[tenant]) + 2 <= len(jobs_of_busiest) for tenant in waiting_tenants)
    if is_unfair and _take_turn_to_share(store):
        # To give up a loop's part loses next to nothing.
        youngest = max(jobs_of_busiest, key=lambda job: (job.kind == jobs.LOOP_PART, job.started_at))
        jobs.hand_back(store, _job.id == youngest.id)


def _take_turn_to_share(store: Store) -> bool:
    """Say whether this sweeper is the first in this period, so that a freed slot is taken before the next is judged."""
    period = int(time.time() // store.settings.fair_wait_seconds)
    with store.database.begin() as connection:
        return counters.add(connection, f"sharing:{period}", expires_at=time.time() + 3600) == 1


def _remind_workers(store: Store, app: Celery) -> None:
    """Announce waiting jobs again, at growing gaps, in case their message was lost."""
    silence = Now() - _job.announced_at
    age_when_announced = _job.announced_at - _job.created_at
    gap_has_passed = (silence > _FIRST_REMINDER_SECONDS) & (silence > age_when_announced / 2)
    is_due = (silence > _LONGEST_REMINDER_SECONDS) | gap_has_passed
    with store.database.connect() as connection:
        due_ids = connection.scalars(select(_job.id).where(jobs.is_ready(), is_due).limit(_REMINDERS_A_SWEEP)).all()
        if not due_ids:
            return
        ready = connection.execute(select(func.count()).where(jobs.is_ready())).scalar_one()
    # Any message serves for any job. While the workers are busy, more of them would only pile up.
    lacking = min(len(due_ids), ready - backlog.waiting_messages(app))
    if broker.announce(app, max(lacking, 0)):
        noting = update(schema.jobs).where(_job.id.in_(due_ids), _job.state == "queued").values(announced_at=Now())
        with store.database.begin() as connection:
            connection.execute(noting)


def _delete_old_data(store: Store) -> None:
    if store.settings.retention_days:
        deletion.delete_older_than(store, store.settings.retention_days)


def _drop_expired_records(store: Store) -> None:
    deletion.delete_old_audit_records(store)
    counters.drop_expired(store.database)
    usage.drop_expired(store)
    unread_codes.drop_expired(store)
