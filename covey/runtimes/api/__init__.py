"""The runtimes that call a model's API, with covey's own tools."""
