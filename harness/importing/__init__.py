"""Reading answers and texts that were made elsewhere."""
