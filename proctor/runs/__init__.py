"""A run's life: taken in, dispatched, worked on, reported, and recovered when something dies."""
