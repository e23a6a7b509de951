"""The house style, counted from references in code."""
