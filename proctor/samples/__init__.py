"""From users' records to samples, and from a sample's text to the program that runs."""
