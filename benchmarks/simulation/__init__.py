"""A simulated task with a simulated generator and critic: seeded, and free of I/O."""

from benchmarks.simulation.task import SEED_PROMPT, SimulatedTask
from benchmarks.simulation.variants import VARIANTS

__all__ = ["SEED_PROMPT", "VARIANTS", "SimulatedTask"]
