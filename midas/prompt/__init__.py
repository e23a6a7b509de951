"""Prompts: their templates, the examples that they show, and the messages that they become."""
