"""Several runs together: suites, studies, comparisons and gates."""
