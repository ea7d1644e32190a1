"""Rendering of predictions, explanations, evaluations and summaries as terminal text, HTML pages and tables."""
