"""Which commits wrote, changed or removed a file's paragraphs."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from covey.protocol.blame.deltas import BlobPair, Delta
from covey.protocol.blame.paragraphs import occurrences, searchable
from covey.protocol.blame.tracing import Tracer
from covey.protocol.blame.versions import ChangeSet, Comparison, FileVersion, Wording
from covey.protocol.formats.text import one_line
from covey.protocol.history.word_diff import is_prose

_EXCERPT_CHARS = 240
_WORDS_BEFORE = 8


class Touch(NamedTuple):
    """A commit's change to one file. The path matters, since several turns' work can land in one commit."""

    commit: str
    path: str


class Credit(NamedTuple):
    """Who did what to one paragraph."""

    path: str
    line: int
    """Where it starts. For removed words, in the last version that had them."""
    words: str
    written: Touch
    changed: Touch
    """What gave it these words. It is `written` if nothing has changed them."""
    restored: Touch | None = None
    """What last brought these words back, after they had been changed or removed."""
    added: Touch | None = None
    """What put in the words that were asked about."""
    removed: Touch | None = None
    """What took them out."""
    moved_to: str = ""
    """The file that got them at that time."""

    @property
    def touches(self) -> list[Touch]:
        return [touch for touch in (self.written, self.changed, self.restored, self.added, self.removed) if touch]

    def deeds(self) -> list[tuple[str, Touch]]:
        """What was done to it, and by which change. Nothing is said twice."""
        deeds = {
            f"moved to {self.moved_to}" if self.moved_to else "removed": self.removed,
            "written": self.written,
            "these words added": None if self.added == self.written else self.added,
            "last changed": None if self.changed == self.written else self.changed,
            "put back": self.restored,
        }
        return [(deed, touch) for deed, touch in deeds.items() if touch]

    def excerpt(self, wanted: str) -> str:
        """Its words, from a little before those that were asked about."""
        words = self.words.split()
        prose = is_prose(self.path)
        needle = searchable(wanted, prose)
        start = 0
        if len(self.words) > _EXCERPT_CHARS:
            folded = [searchable(word, prose) for word in words]
            text = " ".join(filter(None, folded))
            ends = list(accumulate(len(word) + 1 if word else 0 for word in folded))
            start = max(0, bisect_right(ends, text.find(needle)) - _WORDS_BEFORE)
        return one_line(("… " if start else "") + " ".join(words[start:]), _EXCERPT_CHARS)


class _Found(NamedTuple):
    wording: Wording
    path: str
    line: int
    removed: Touch | None = None
    moved_to: str = ""


class Blamer:
    def __init__(
        self, commits: Sequence[ChangeSet], read: Callable[[str], bytes], known: Mapping[BlobPair, Delta] | None = None
    ) -> None:
        self._commits = commits
        self._read = read
        self.deltas = dict(known or {})
        """The comparisons that were known, and those made since."""

    def whole(self, path: str, blob: str) -> list[Credit]:
        tracer = Tracer(self._commits, self._read, self.deltas)
        version = tracer.start(path, blob)
        found = [each for each in _follow(version, range(len(version.followed))) if each.wording.words]
        for _ in tracer.walk():
            pass
        return [self._credit(each, "") for each in found]

    def holding(self, path: str, blob: str, wanted: str) -> list[Credit]:
        """The paragraphs with these words, or those that last had them."""
        tracer = Tracer(self._commits, self._read, self.deltas)
        version = tracer.start(path, blob)
        found = _follow(version, version.paragraphs.holding(wanted))
        by_merge: list[_Found] = []
        for comparison in tracer.walk():
            places = [] if found else _lost(comparison, wanted)
            if not places:
                continue
            commit = self._commits[comparison.commit]
            lost = _follow(comparison.older, places, Touch(commit.oid, comparison.newer.path))
            if len(commit.files[comparison.newer.path].before) > 1:  # a commit on its other side may be the cause
                by_merge = by_merge or lost
            else:
                found = [each._replace(moved_to=_moved_to(tracer, comparison, each.wording, wanted)) for each in lost]
        return [self._credit(each, wanted) for each in found or by_merge]

    def _credit(self, found: _Found, wanted: str) -> Credit:
        wording = found.wording
        made = {each: each.made_in for each in wording.lineage() if each.made_in is not None}
        lineage = sorted(made, key=made.__getitem__, reverse=True)  # the oldest first
        latest = lineage[-1]
        # If it was split or joined, no commit has made exactly these words.
        changed = next((each for each in lineage if each.words == wording.words), latest)

        def touch(each: Wording) -> Touch:
            return Touch(self._commits[made[each]].oid, each.path)

        return Credit(
            found.path,
            found.line,
            wording.words,
            written=touch(lineage[0]),
            changed=touch(changed),
            restored=None if latest is changed else touch(latest),
            added=touch(next((each for each in lineage if _holds(each, wanted)), changed)) if wanted else None,
            removed=found.removed,
            moved_to=found.moved_to,
        )


def _follow(version: FileVersion, places: Sequence[int], removed: Touch | None = None) -> list[_Found]:
    lines = version.paragraphs.first_lines()
    return [_Found(version.follow(place), version.path, lines[place], removed) for place in places]


def _lost(comparison: Comparison, wanted: str) -> list[int]:
    """The places of the older version's paragraphs with words that the newer one does not have there."""
    paragraphs = comparison.older.paragraphs
    for hunk in comparison.hunks:
        places = paragraphs.holding(wanted, paragraphs.around(hunk.older, len(wanted)))
        newer = comparison.newer.paragraphs
        if places and not newer.holding(wanted):
            return places
    return []


def _moved_to(tracer: Tracer, comparison: Comparison, lost: Wording, wanted: str) -> str:
    """A file that got the words in the same commit, or their whole paragraph in one nearby."""
    lacking = set()  # when the words were lost here, so an earlier paste into these files is not where they went
    for number, path, change in tracer.changes_around(comparison.commit, comparison.newer):
        if number > comparison.commit and path in lacking:
            continue
        after = tracer.load(path, change.after).paragraphs
        gained = [after.words(place) for place in after.holding(wanted)]
        if not gained and number >= comparison.commit:
            lacking.add(path)
        is_move = bool(gained) if number == comparison.commit else lost.words in gained
        if is_move and not tracer.load(path, change.before[0]).paragraphs.holding(wanted):
            return path
    return ""


def _holds(wording: Wording, wanted: str) -> bool:
    prose = is_prose(wording.path)
    return bool(occurrences(searchable(wanted, prose), searchable(wording.words, prose)))
