"""Model types, the typed configuration of a run, and its flags. No TensorFlow."""
