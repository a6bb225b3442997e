"""One HTTP client with retries, for the sampler and the judge."""
