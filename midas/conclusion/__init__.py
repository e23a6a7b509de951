"""The end of a run: its test figures, what it hands back, and how it says so."""
