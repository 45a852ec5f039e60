"""The mode of a publication's version, the counts of CDS calls and feedback, and the unread codes."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_RETIRE_REPLACED_VERSIONS = """
UPDATE publications SET retired_at = (
    SELECT min(later.created_at) FROM publications AS later
    WHERE later.tenant = publications.tenant AND later.name = publications.name AND later.version > publications.version
)
"""


def upgrade() -> None:
    op.add_column("publications", sa.Column("mode", sa.String(), server_default="live", nullable=False))
    op.add_column("publications", sa.Column("retired_at", sa.Double(), nullable=True))
    op.execute(_RETIRE_REPLACED_VERSIONS)

    op.create_table(
        "usage_counts",
        sa.Column("tenant", sa.String(), nullable=False),
        sa.Column("service", sa.String(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("mode", sa.String(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("rule_id", sa.String(), nullable=False),
        sa.Column("event", sa.String(), nullable=False),
        sa.Column("total", sa.BigInteger(), nullable=False),
        sa.Column("version_id", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(
            ["version_id"], ["publications.id"], name=op.f("fk_usage_counts_version_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint(
            "tenant", "service", "version", "mode", "day", "rule_id", "event", name=op.f("pk_usage_counts")
        ),
        comment="How often each thing happened to a CDS service on a day.",
    )
    op.create_index(op.f("ix_usage_counts_day"), "usage_counts", ["day"])
    op.create_index(op.f("ix_usage_counts_version_id"), "usage_counts", ["version_id"])

    op.create_table(
        "shown_cards",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("tenant", sa.String(), nullable=False),
        sa.Column("service", sa.String(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("rule_ids", sa.JSON(), nullable=False),
        sa.Column("event", sa.String(), nullable=True),
        sa.Column("event_at", sa.Double(), nullable=True),
        sa.Column("version_id", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(
            ["version_id"], ["publications.id"], name=op.f("fk_shown_cards_version_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_shown_cards")),
        comment="Recent cards, so that feedback is counted once and for the right version and rules.",
    )
    op.create_index(op.f("ix_shown_cards_day"), "shown_cards", ["day"])
    op.create_index(op.f("ix_shown_cards_version_id"), "shown_cards", ["version_id"])

    op.create_table(
        "unread_codes",
        sa.Column("tenant", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("system", sa.String(), nullable=False),
        sa.Column("code", sa.String(), nullable=False),
        sa.Column("total", sa.BigInteger(), nullable=False),
        sa.Column("last_seen", sa.Date(), nullable=False),
        sa.PrimaryKeyConstraint("tenant", "kind", "system", "code", name=op.f("pk_unread_codes")),
        comment="The codes in charts that could not be read.",
    )
    op.create_index(op.f("ix_unread_codes_last_seen"), "unread_codes", ["last_seen"])
