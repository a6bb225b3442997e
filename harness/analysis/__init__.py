"""Statistics: arrays in, records and tables out."""
