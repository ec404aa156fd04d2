"""From columns to what they mean: prices, series, lists and their quality."""
