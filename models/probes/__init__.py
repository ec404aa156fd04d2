"""Questions put to a fitted model: what it responds to, and whether it knows what it cannot."""
