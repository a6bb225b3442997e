"""Measure which ideas a language model stopped mentioning."""
