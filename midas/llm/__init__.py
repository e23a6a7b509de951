"""Model access: one litellm call, the limits around it, and the embedded model."""
