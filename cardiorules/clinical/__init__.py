"""Concepts and their codes, the risk equations, and a patient's chart."""
