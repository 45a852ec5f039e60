"""Compilation, arrays, values, and a job's threads and progress."""
