"""Sampling local models on the machines of a Ray cluster."""
