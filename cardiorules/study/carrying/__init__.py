"""Carrying a rule set's findings and study over to another table, whose names, units and codings may differ."""
