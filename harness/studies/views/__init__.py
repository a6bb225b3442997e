"""The sentences, pages and files of studies and comparisons."""
