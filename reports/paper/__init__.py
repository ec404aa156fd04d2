"""The page of the paper's exhibits."""
