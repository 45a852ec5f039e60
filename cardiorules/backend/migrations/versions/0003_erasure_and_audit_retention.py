"""What deleting has still to do, and an index by which old audit records are found."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("litter", sa.Column("watch_until", sa.Double(), nullable=True))
    op.create_index(op.f("ix_audit_created_at"), "audit", ["created_at"])

    # The rule sets that exist get the default, and so do those that old workers make during the upgrade.
    op.add_column("rulesets", sa.Column("rare_values", sa.String(), server_default="unsorted", nullable=False))
    op.create_index(op.f("ix_rulesets_rare_values"), "rulesets", ["rare_values"])
