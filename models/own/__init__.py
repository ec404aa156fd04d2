"""A user's own code, from a file or from an object that was made in Python."""

import re

LABEL = re.compile(r"python:[0-9a-f]{24}")
"""What stands for an object in the settings."""
