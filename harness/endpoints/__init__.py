"""Talking to servers: one HTTP client, what differs between servers, and what requests cost."""
