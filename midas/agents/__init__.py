"""The Generator, Scorer, Critic and DataPattern agents, their messages and templates."""
