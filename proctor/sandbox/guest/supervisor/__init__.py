"""Takes batches of jobs from the host, forks for each, watches it, and answers."""
