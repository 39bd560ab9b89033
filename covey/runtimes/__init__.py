"""What does a managed role's work: an API, a coding program or a command."""
