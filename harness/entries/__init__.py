"""Leaderboard entries: their format, their rules, and the checks on them."""
