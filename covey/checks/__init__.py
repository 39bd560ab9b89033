"""What a role's work must pass before it is committed."""
