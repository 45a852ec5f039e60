"""Columns that would give rules which are true and useless, because they are known only once the outcome is."""
