"""Metrics: each scores outputs from 0 to 100. `registry` finds one by name."""
