"""From a question to its wordings, and from answers to topics, with no curation."""
