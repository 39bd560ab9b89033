"""Leaving gaps between a dispatcher's pushes.

A push succeeds only if the branch has stood still since its clone fetched. Beside a machine that pushes without
a break, that never happens.
"""

from collections import deque
from math import inf

_BURST_SECONDS = 2.0
_GAP_IN_PUSHES = 3
"""With the next push itself, time for another clone to lose one race, fetch, and push again."""
_LONGEST_GAP_SECONDS = 8.0


class Pace:
    """Times are those of `time.monotonic`."""

    def __init__(self) -> None:
        self._durations: deque[float] = deque(maxlen=5)
        self._burst_began = self._last_ended = -inf
        self.gap_ends = -inf

    def pushed(self, began: float, ended: float) -> None:
        self._durations.append(ended - began)
        gap = min(_GAP_IN_PUSHES * min(self._durations), _LONGEST_GAP_SECONDS)
        if began - self._last_ended >= gap or self._last_ended < self.gap_ends <= began:
            self._burst_began = began
        self._last_ended = ended
        if ended - self._burst_began >= _BURST_SECONDS:
            self.gap_ends = ended + gap
