"""Finding what defines a code project's test check."""
