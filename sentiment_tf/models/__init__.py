"""Complete models, and their serialization to model directories."""
