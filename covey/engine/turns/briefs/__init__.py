"""The parts of a brief that come from git: files and diffs."""
