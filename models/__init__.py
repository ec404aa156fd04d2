"""From a market to scores."""
