"""What runs beside a Python sample: the two judges, and whole programs."""
