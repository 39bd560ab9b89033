"""Publishing changes, and taking in what happens to their pull requests."""
