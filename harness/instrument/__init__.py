"""Reading answers: their keywords, and the topic of each."""
