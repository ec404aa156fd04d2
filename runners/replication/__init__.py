"""What `paper` and `volatility` compute, and how they publish it."""
