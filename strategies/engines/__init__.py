"""How prices reach the strategy and how its orders are filled, in each engine."""
