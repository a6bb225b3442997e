"""The charts, from plain data to SVG, with no script to run and nothing to fetch."""
