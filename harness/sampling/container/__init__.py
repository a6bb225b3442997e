"""Sampling through a TGI or vLLM container that lives only as long as the sampling."""
