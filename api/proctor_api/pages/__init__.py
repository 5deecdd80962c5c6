"""The dashboard: pages rendered on the server, with no script and nothing from elsewhere."""
