"""The SQL tables. Times are seconds since 1970. Every change here needs a migration, which a test checks."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    Date,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    String,
    Table,
    UniqueConstraint,
)

from cardiorules.backend.database import Now

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
    }
)


def _tenant_table(name: str, *columns: Any) -> Table:
    """Define a table of records that each belong to a tenant."""
    return Table(
        name,
        metadata,
        Column("id", String, primary_key=True),
        Column("tenant", String, nullable=False),
        Column("created_at", Double, nullable=False, default=Now()),
        Index(None, "tenant", "created_at"),
        *columns,
    )


def _idempotency_columns() -> list[Any]:
    """Define the columns that let a request which is sent twice make only one record."""
    return [
        Column("idempotency_key", String),
        Column("request_digest", String),
        UniqueConstraint("tenant", "idempotency_key"),
    ]


keys = _tenant_table(
    "keys",
    Column("name", String, nullable=False),
    Column("scope", String, nullable=False),
    Column("digest", String, nullable=False, unique=True),
    Column("expires_at", Double),
    Column("revoked_at", Double),
)

datasets = _tenant_table(
    "datasets",
    Column("name", String),
    Column("folder", String, nullable=False),
    Column("description", JSON, nullable=False),
    *_idempotency_columns(),
)

jobs = _tenant_table(
    "jobs",
    Column("kind", String, nullable=False),
    Column("parent_id", ForeignKey("jobs.id", ondelete="CASCADE"), index=True),
    Column("spec", JSON, nullable=False),
    Column("state", String, nullable=False, default="queued"),
    Column("step", String),
    Column("progress", Double, nullable=False, default=0),
    Column("error", JSON(none_as_null=True)),
    Column("result", JSON(none_as_null=True)),
    Column("ruleset_id", String),
    # How often the job has been started, and how many of those runs lost their worker.
    Column("attempt", Integer, nullable=False, default=0),
    Column("losses", Integer, nullable=False, default=0),
    Column("worker", String),
    Column("lease_until", Double),
    Column("announced_at", Double, nullable=False, default=Now()),
    Column("started_at", Double),
    Column("finished_at", Double),
    Index(None, "state", "tenant"),
    Index(None, "tenant", "started_at"),
    *_idempotency_columns(),
)

job_inputs = Table(
    "job_inputs",
    metadata,
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("input_id", String, primary_key=True, index=True),
)

rulesets = _tenant_table(
    "rulesets",
    Column("job_id", String, nullable=False, unique=True),
    Column("dataset_id", String, nullable=False),
    Column("folder", String, nullable=False),
    Column("description", JSON, nullable=False),
    # What it holds of the values that few patients have. `rare_values.py` has the states.
    Column("rare_values", String, nullable=False, server_default="unsorted", index=True),
)

publications = _tenant_table(
    "publications",
    Column("name", String, nullable=False),
    Column("version", Integer, nullable=False),
    Column("ruleset_id", ForeignKey("rulesets.id"), nullable=False, index=True),
    Column("published_by", String, nullable=False),
    Column("description", JSON, nullable=False),
    # `live` or `silent`. A retired version keeps the mode that it had last.
    Column("mode", String, nullable=False, server_default="live"),
    Column("retired_at", Double),
    UniqueConstraint("tenant", "name", "version"),
)


def _version_column() -> Column[str]:
    """Define the column by which a row goes when its publication goes. It is null for the built-in service."""
    return Column("version_id", ForeignKey("publications.id", ondelete="CASCADE"), index=True)


usage_counts = Table(
    "usage_counts",
    metadata,
    Column("tenant", String, primary_key=True),
    Column("service", String, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("mode", String, primary_key=True),
    Column("day", Date, primary_key=True, index=True),
    # Empty for the counts of the whole service.
    Column("rule_id", String, primary_key=True),
    Column("event", String, primary_key=True),
    Column("total", BigInteger, nullable=False),
    _version_column(),
    comment="How often each thing happened to a CDS service on a day.",
)

shown_cards = Table(
    "shown_cards",
    metadata,
    Column("id", String, primary_key=True),
    Column("tenant", String, nullable=False),
    Column("service", String, nullable=False),
    Column("version", Integer, nullable=False),
    Column("day", Date, nullable=False, index=True),
    Column("rule_ids", JSON, nullable=False),
    # The feedback that is counted for the card, and the time that the EHR gave it.
    Column("event", String),
    Column("event_at", Double),
    _version_column(),
    comment="Recent cards, so that feedback is counted once and for the right version and rules.",
)

unread_codes = Table(
    "unread_codes",
    metadata,
    Column("tenant", String, primary_key=True),
    Column("kind", String, primary_key=True),
    Column("system", String, primary_key=True),
    Column("code", String, primary_key=True),
    Column("total", BigInteger, nullable=False),
    Column("last_seen", Date, nullable=False, index=True),
    comment="The codes in charts that could not be read.",
)

audit = _tenant_table(
    "audit",
    Column("caller", String, nullable=False),
    Column("action", String, nullable=False),
    Column("status", Integer, nullable=False),
    Column("details", JSON, nullable=False),
    Index(None, "created_at"),
)

scheduled_removals = Table(
    "litter",
    metadata,
    Column("folder", String, primary_key=True),
    Column("due_at", Double, nullable=False, index=True),
    # Until then a writer may still add to the folder, so its removal is repeated.
    Column("watch_until", Double),
    comment="Folders of objects that no record points to, and when to remove them.",
)

counters = Table(
    "counters",
    metadata,
    Column("name", String, primary_key=True),
    Column("value", BigInteger, nullable=False),
    Column("expires_at", Double, index=True),
    comment="Counts that all replicas share: job outcomes, request rates, and tokens already seen.",
)
