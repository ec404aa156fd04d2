"""The run folder, a stored format: its names, and how it is written and read."""
