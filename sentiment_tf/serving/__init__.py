"""The public model class and the HTTP server."""
