"""The runtimes that call a model's API, with covey's own tools."""

from covey.runtimes.api.one_answer import NoAnswer, ask

__all__ = ["NoAnswer", "ask"]
