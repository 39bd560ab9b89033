"""Running git, and reading and writing its objects."""
