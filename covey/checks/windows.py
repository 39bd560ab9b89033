"""Going through a file of any size a part at a time, without missing what lies across two parts."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from covey.store.git.blobs import REACH

_LEAD_BYTES = 1024


class FileWindow(NamedTuple):
    """What starts in the body is this window's. The lead and the tail are the bytes around it."""

    lead: bytes
    body: bytes
    tail: bytes
    lines_before: int
    """How many lines end before the lead."""


def windows(pieces: Iterable[bytes], skipped: bytes = b"") -> Iterator[FileWindow]:
    """Each piece but the last must have `REACH` bytes or more. `skipped` is what the file holds before the first."""
    lead = skipped[-_LEAD_BYTES:]
    ended = _line_ends(skipped)
    rest = iter(pieces)
    body = next(rest, b"")
    while body:
        following = next(rest, b"")
        yield FileWindow(lead, body, following[:REACH], ended - _line_ends(lead))
        if following:
            ended += _line_ends(lead[-1:] + body) - _line_ends(lead[-1:])
        lead = body[-_LEAD_BYTES:]
        body = following


def _line_ends(data: bytes) -> int:
    ends = data.count(b"\n")
    return ends + data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else ends
