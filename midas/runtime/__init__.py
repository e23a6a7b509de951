"""Where the agents run, and the dispatcher that every model call passes."""
