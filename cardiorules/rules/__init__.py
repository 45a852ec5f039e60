"""Conditions, bitsets, the rule table, measures and significance."""
