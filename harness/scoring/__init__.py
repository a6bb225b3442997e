"""From answers and a pack to mentions, scores and the standing."""
