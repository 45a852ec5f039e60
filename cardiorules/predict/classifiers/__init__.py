"""Classifiers made of rules. They differ in which rules they keep, which of those decide, and with what weight."""
