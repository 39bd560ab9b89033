"""Transcripts in any format, read as who said what and when."""
