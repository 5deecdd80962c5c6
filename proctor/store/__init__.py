"""The truth about every run. Each function is one named change or question; SQL stays in here."""
