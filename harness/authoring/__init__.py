"""Making, freezing and checking packs."""
