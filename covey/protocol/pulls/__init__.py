"""A change once it is published: its record, its description, and what wakes it."""
