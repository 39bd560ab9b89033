"""Trying a model with one tiny round of tool calls, outside any turn."""
