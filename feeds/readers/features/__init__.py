"""A user's tables of features: a date, a stock unless they describe the whole market, and any columns of numbers."""
