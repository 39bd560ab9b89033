"""Working on projects: their clones, and the commits of a change."""
