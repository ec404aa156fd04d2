"""Figures computed from returns and fills."""
