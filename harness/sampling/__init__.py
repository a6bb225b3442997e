"""Requests in, answers out as they finish."""
