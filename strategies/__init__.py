"""From scores to a ledger."""
