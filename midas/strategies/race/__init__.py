"""The default search: counted rules, examples and a critic, raced against each other."""
