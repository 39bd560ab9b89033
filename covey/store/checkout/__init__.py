"""Everything that touches the author's files and git index."""
