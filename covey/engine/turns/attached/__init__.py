"""The turn of a role that starts itself."""
