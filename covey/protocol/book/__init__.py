"""The book: what it consists of, and what is known about it."""
