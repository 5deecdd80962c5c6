"""The HTTP API. Thin: it checks who is asking, and calls the library."""
