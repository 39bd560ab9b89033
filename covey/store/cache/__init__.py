"""The SQLite cache of the protocol's files, which can be deleted at any time."""
