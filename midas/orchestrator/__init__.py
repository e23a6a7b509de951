"""The Orchestrator, its search strategies, the budget and the run journal."""
