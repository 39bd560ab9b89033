"""How a dispatcher tells a run to end."""

import threading


class StopRequest:
    """A request from outside that a run should end."""

    def __init__(self) -> None:
        self.reason = ""
        self.event = threading.Event()

    def __call__(self, reason: str) -> None:
        self.reason = self.reason or reason
        self.event.set()
