"""Measurements of MIDAS. Each script runs as `python -m benchmarks.NAME`."""
