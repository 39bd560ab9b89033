"""The turn of a role that covey starts."""
