"""switchnet inside a user's own Cerebro: the strategy, its feeds and its report."""
