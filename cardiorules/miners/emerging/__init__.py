"""Emerging patterns, and extending them when the same rows gain columns."""
