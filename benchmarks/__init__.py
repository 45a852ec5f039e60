"""Timings and simulations. Run one with `uv run --group benchmarks python -m benchmarks.NAME`."""
