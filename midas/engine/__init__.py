"""The one engine under all strategies, and what its calls cost."""
