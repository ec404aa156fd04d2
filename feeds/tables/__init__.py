"""From any file to typed columns."""
