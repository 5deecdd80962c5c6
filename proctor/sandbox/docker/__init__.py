"""The Docker back end: the supervisor as the first process of a locked-down container."""
