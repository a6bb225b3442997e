"""Reading a domain pack."""
