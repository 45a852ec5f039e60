"""Measures, tests, corrections and regression."""
