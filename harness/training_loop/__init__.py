"""Measuring a model while it trains."""
