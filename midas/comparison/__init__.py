"""Several runs on the same splits, side by side."""
