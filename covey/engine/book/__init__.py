"""The book: its state and its build."""
