"""The parts of a book that `portfolio` puts together: its legs, its limits, and a user's own function."""
