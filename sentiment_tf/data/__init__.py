"""Rows to labelled datasets. No TensorFlow."""
