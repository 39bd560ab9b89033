"""Polling outside systems, reading their tickets and sending replies."""
