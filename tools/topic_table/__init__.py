"""Distils all-MiniLM-L6-v2 into the embedding table that `summarize` uses."""
