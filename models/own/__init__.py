"""A user's own code, from a file or from an object that was made in Python."""
