"""What is done with a store: by a team, by its operator, by a server, and with no server."""
