"""What turns have done to the files."""
