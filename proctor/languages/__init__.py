"""How a task and a sample's code become a job, for each programming language."""
