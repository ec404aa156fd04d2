"""What a model reads, and what it learns to predict."""
