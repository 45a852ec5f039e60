"""Classifiers, matching single patients, and comparisons."""
