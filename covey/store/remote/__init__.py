"""Fetching from the remote, and pushing to it."""
