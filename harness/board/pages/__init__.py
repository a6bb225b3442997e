"""Each page is a function from a visit to a view."""
