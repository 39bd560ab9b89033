"""The time that counts against a role's `timeout`."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_LONGEST_STEP = 0.5


class Stopwatch:
    """It is read ten times a second while a role or a check works.

    A long gap between two readings means that covey was suspended or was waiting for something of its own, so only
    the start of a gap counts.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._last = clock()
        self._elapsed = 0.0
        self._waits = 0
        self._lock = threading.Lock()

    def _advance(self) -> None:
        now = self._clock()
        self._elapsed += min(now - self._last, _LONGEST_STEP)
        self._last = now

    def elapsed(self) -> float:
        with self._lock:
            if not self._waits:
                self._advance()
            return self._elapsed

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Make this a gap, even if another thread goes on reading. Its start counts, so endless waits still add up."""
        with self._lock:
            self._advance()
            self._waits += 1
        try:
            yield
        finally:
            with self._lock:
                self._advance()
                self._waits -= 1
