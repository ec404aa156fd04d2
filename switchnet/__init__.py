"""Test a learned long/short stock strategy: the Residual Switching Network, on Backtrader."""

__version__ = "0.1.0"
