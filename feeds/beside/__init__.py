"""What is known beside the prices: adding it to a market, and what stands in where it is lacking."""
