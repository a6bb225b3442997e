"""Sampling a model that runs behind an HTTP endpoint."""
