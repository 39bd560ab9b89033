"""What the quotes and names checks know about transcripts and languages."""
