"""Versions of files, and the wordings that a paragraph has had in them."""

from dataclasses import dataclass, field
from typing import NamedTuple

from covey.protocol.blame.paragraphs import Hunk, Paragraphs

DISTINCT_CHARS = 40
"""Shorter paragraphs, such as `return None`, recur by chance."""


class BlobChange(NamedTuple):
    """Blobs by their ids. An empty id means that there is no such file."""

    before: tuple[str, ...]
    """One for each parent of the commit."""
    after: str


class ChangeSet(NamedTuple):
    """A commit with the files that it changed. For a merge, those that differ from every parent's."""

    oid: str
    files: dict[str, BlobChange]


@dataclass(eq=False, slots=True)
class Wording:
    """One state of a paragraph's words."""

    words: str
    path: str
    """Of the oldest version in which it has been seen."""
    made_in: int | None = None
    """Its commit's place in the walk: the higher, the older. `None` if it only repeats the words of `earlier`."""
    earlier: list["Wording"] = field(default_factory=list)

    def lineage(self) -> list["Wording"]:
        """This wording and all that it came from."""
        found = {self: None}
        waiting = [self]
        while waiting:
            new = [each for each in waiting.pop().earlier if each not in found]
            found.update(dict.fromkeys(new))
            waiting += new
        return list(found)


class FileVersion(NamedTuple):
    path: str
    blob: str
    paragraphs: Paragraphs
    followed: list[Wording | None]
    """For each paragraph: its wording, while the commit that made it is still to be found."""

    @classmethod
    def of(cls, path: str, blob: str, paragraphs: Paragraphs) -> "FileVersion":
        return cls(path, blob, paragraphs, [None] * len(paragraphs.parts))

    def follow(self, place: int) -> Wording:
        wording = self.followed[place] or Wording(self.paragraphs.words(place), self.path)
        self.followed[place] = wording
        return wording


class Spot(NamedTuple):
    """A paragraph in one version of a file."""

    version: FileVersion
    place: int
    words: str

    def marks(self) -> list[tuple[str, ...]]:
        """What it is known by in another place. A short one must also have kept a neighbour."""
        if len(self.words) >= DISTINCT_CHARS:
            return [(self.words,)]
        words = self.version.paragraphs.words
        neighbours = {"above": words(self.place - 1), "below": words(self.place + 1)}
        return [(self.words, side, other) for side, other in neighbours.items() if other] or [(self.words,)]


class Comparison(NamedTuple):
    """What a commit did to a file, against one parent."""

    commit: int
    older: FileVersion
    newer: FileVersion
    hunks: list[Hunk]

    def removed(self, hunk: Hunk) -> list[Spot]:
        return _spots(self.older, hunk.older)

    def added(self, hunk: Hunk) -> list[Spot]:
        return _spots(self.newer, hunk.newer)


def _spots(version: FileVersion, places: range) -> list[Spot]:
    spots = (Spot(version, place, version.paragraphs.words(place)) for place in places)
    return [spot for spot in spots if spot.words]
