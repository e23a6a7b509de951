"""One writer for each format. Each is a context manager that gives a function to add a record."""
