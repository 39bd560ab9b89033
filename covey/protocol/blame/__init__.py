"""Following a paragraph back through the versions of files."""
