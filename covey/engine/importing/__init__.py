"""Turning the files that an author has into transcripts."""
