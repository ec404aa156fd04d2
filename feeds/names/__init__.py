"""What stocks are called: spellings of tickers, and which stock a ticker or id meant on a date."""
