"""How long a store waits for the remote and for other writers, and what it says meanwhile."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import inf
from typing import NamedTuple

TELL_SECONDS = 2.0
"""A wait that lasts longer is explained."""
PARTING_SECONDS = 5.0
"""What a wait may still take once the process has been told to end."""
_RETELL_SECONDS = 60.0


class Limits(NamedTuple):
    """In seconds."""

    silence: float
    """For a transfer that does not move."""
    transfer: float
    """For a whole transfer, even one that moves."""
    writer: float
    """For another writer in this clone."""
    other_transfer: float
    """For another writer's transfer, counted from its start."""
    races: float
    """For trying again while others publish first."""
    is_told: bool = True
    """Whether a long wait is explained to the user."""


PATIENT = Limits(silence=60, transfer=inf, writer=inf, other_transfer=inf, races=60)
FILING = Limits(silence=5, transfer=inf, writer=10, other_transfer=5, races=15)
"""For a change that can wait in the offline queue instead."""
SECOND_FILING = FILING._replace(silence=1.5, other_transfer=1.5)
"""For the same while the remote is known to be slow."""
GLANCE = Limits(silence=1.5, transfer=1.5, writer=3, other_transfer=0.5, races=0, is_told=False)
"""For a read, which can show the state last seen."""
SECOND_GLANCE = GLANCE._replace(silence=0.5, transfer=0.5)
"""For a read while the remote is known to be slow."""


class Patience:
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._thread = threading.local()
        self._told: dict[str, float] = {}
        self._parting_ends = inf

    @property
    def limits(self) -> Limits:
        return getattr(self._thread, "limits", PATIENT)

    @contextmanager
    def limited(self, limits: Limits) -> Iterator[None]:
        """Use other limits in this thread."""
        earlier = self.limits
        self._thread.limits = limits
        try:
            yield
        finally:
            self._thread.limits = earlier

    def tell(self, text: str, waited: float) -> None:
        now = time.monotonic()
        if self.limits.is_told and waited > TELL_SECONDS and now - self._told.get(text, -inf) > _RETELL_SECONDS:
            self._told[text] = now
            self._say(text)

    def begin_parting(self) -> None:
        """The process is ending: all waits get `PARTING_SECONDS` more. Safe to call from a signal handler."""
        self._parting_ends = min(self._parting_ends, time.monotonic() + PARTING_SECONDS)

    def end_parting(self) -> None:
        self._parting_ends = inf

    @property
    def is_parting(self) -> bool:
        return self._parting_ends < inf

    @property
    def has_run_out(self) -> bool:
        return time.monotonic() > self._parting_ends
