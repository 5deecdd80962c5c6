"""Celery on Redis. Thin: a message is a chunk's id, and the library does the rest."""
