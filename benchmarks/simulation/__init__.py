"""A simulated task with a simulated generator and critic: seeded, and free of I/O."""

from benchmarks.simulation.task import SEED_PROMPT, SimulatedTask

__all__ = ["SEED_PROMPT", "SimulatedTask"]
