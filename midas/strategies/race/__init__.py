"""The default search: read the data, then answer the leader's errors with small, tested edits."""
