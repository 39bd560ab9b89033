"""covey runs a team of AI roles on one git repository."""
