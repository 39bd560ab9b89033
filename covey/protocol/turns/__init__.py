"""A turn, from its claim to the commit that closes it."""
