"""The catalogue of benchmarks, their data, and users' own tasks."""
