"""Whether one prompt is better than another, from the scores of unseen rows."""
