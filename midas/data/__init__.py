"""Tables in and out, the rows made of them, and their splits."""
