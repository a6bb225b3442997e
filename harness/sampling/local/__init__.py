"""Sampling from a model in this process, through its own transformers code."""
