"""From a model and a pack to a finished run: sources, plans, resuming and reuse."""
