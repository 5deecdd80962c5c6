"""Work that is answered in the request. It goes ahead of runs, and nothing of it is stored."""
