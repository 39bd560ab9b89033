"""Finding, measuring and deleting what covey holds outside the committed files."""
