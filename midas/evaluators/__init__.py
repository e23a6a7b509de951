"""Evaluator actors and their pool, metrics and statistics."""
