"""The recipe that builds the bundled model."""
