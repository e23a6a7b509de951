"""A run's folder: its journal, its files and their migrations."""
