"""Runs each system in its own process against one endpoint, and referees what it finds."""
