"""What a run is for once it has a prompt: applying, evaluating, exporting and checking it."""
