"""Outside systems: verifying their webhook requests, finding the events in them, and reading and answering tickets."""

from covey.outside.connectors import connector, webhook

__all__ = ["connector", "webhook"]
