"""The `midas` command."""
