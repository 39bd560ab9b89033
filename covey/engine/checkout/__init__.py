"""Committing what the author saves in the checkout."""
