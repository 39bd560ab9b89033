"""Who wrote, changed or removed the words of a file."""
