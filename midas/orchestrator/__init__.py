"""The Orchestrator: the stages of a run, and nothing else."""
