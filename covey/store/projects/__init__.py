"""covey's own clones of projects."""
