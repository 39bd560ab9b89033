"""The dispatcher and the turn."""
