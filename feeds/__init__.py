"""From files to a clean, read-only market, and from there to Backtrader feeds."""
