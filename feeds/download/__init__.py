"""Downloading and updating a data folder."""
