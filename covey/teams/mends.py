"""Faults in a workspace's own files that `covey upgrade` mends. Cheap enough to ask at every start."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from covey.protocol.snapshot import Snapshot

REMEDY = "`covey upgrade` mends that."

_FAULTY_LINES: tuple[tuple[str, bytes, str], ...] = ()
"""A shipped file, a piece that an earlier version of it had, and what goes wrong because of it."""


class Mend(NamedTuple):
    path: str
    fault: str
    rewrite: Callable[[str], str] | None = None
    """For a fault that merging the shipped version does not end."""


def due(snapshot: Snapshot) -> Iterator[Mend]:
    for path, piece, fault in _FAULTY_LINES:
        if piece in (snapshot.read(path) or b""):
            yield Mend(path, f"{path} {fault}")
