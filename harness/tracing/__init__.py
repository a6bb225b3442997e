"""Counting a pack's topics in training data."""
