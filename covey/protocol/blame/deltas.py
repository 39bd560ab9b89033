"""A comparison of two versions in a form that can be kept. It gives the older version without reading it."""

from typing import NamedTuple

from covey.protocol.blame.paragraphs import Hunk, Paragraphs


class BlobPair(NamedTuple):
    older: str
    newer: str
    prose: bool


class Replacement(NamedTuple):
    start: int
    stop: int
    """The places in the newer version."""
    parts: list[bytes]
    """What the older version has there."""


class Delta(NamedTuple):
    changed: list[Replacement]
    """One for each hunk."""
    respaced: list[tuple[int, bytes]]
    """The older form of each paragraph that differs only in the blank lines after it, by its newer place."""

    @classmethod
    def between(cls, older: Paragraphs, newer: Paragraphs, hunks: list[Hunk]) -> "Delta":
        changed = [
            Replacement(hunk.newer.start, hunk.newer.stop, older.parts[hunk.older.start : hunk.older.stop])
            for hunk in hunks
        ]
        respaced = []
        older_start = start = 0
        for hunk in (*hunks, Hunk(range(len(older.parts), 0), range(len(newer.parts), 0))):
            same = older.parts[older_start : hunk.older.start]
            if same != newer.parts[start : hunk.newer.start]:
                respaced += [(place, part) for place, part in enumerate(same, start) if part != newer.parts[place]]
            older_start, start = hunk.older.stop, hunk.newer.stop
        return cls(changed, respaced)

    def applied_to(self, newer: Paragraphs) -> tuple[Paragraphs, list[Hunk]]:
        """What `Paragraphs.compared_with` gave."""
        parts = list(newer.parts)
        for place, part in self.respaced:
            parts[place] = part
        hunks = []
        shift = 0
        for start, stop, older_parts in self.changed:
            parts[start + shift : stop + shift] = older_parts
            hunks.append(Hunk(range(start + shift, start + shift + len(older_parts)), range(start, stop)))
            shift += len(older_parts) - (stop - start)
        return Paragraphs(parts, newer.prose), hunks
