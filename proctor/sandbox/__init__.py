"""Runs untrusted code. `Sandbox.run` is the seam; a back end only starts a supervisor."""
