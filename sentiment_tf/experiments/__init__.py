"""Sweeps, and the report that reproduces the papers."""
