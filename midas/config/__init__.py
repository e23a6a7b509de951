"""The config: what a user writes in midas.yaml or builds in code."""
