"""The variance forecast of the paper's Table IV."""
