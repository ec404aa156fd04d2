"""Learners that take a table of rows at once: LightGBM, and anything with `fit` and `predict`."""
