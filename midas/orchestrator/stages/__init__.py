"""One stage a file. Each is handed the results of those before it, and returns its own."""
