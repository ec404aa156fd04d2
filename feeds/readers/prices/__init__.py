"""From tables of stock prices to panels of total returns, traded prices, volumes and caps."""
