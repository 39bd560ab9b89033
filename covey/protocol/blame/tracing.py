"""Walking back through the commits, to link each paragraph to its earlier wordings.

What is being followed waits under its file's path and blob until the walk meets the commit that made that blob. So each
side of a merge gets the paragraphs that came from it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from covey.protocol.blame import likeness, linking
from covey.protocol.blame.deltas import BlobPair, Delta
from covey.protocol.blame.paragraphs import Hunk, Paragraphs, is_binary
from covey.protocol.blame.versions import BlobChange, ChangeSet, Comparison, FileVersion, Spot, Wording
from covey.protocol.history.word_diff import is_prose

_NEARBY_COMMITS = 2
"""A move may take several commits, as when the author cuts, saves, pastes and saves."""


class Tracer:
    def __init__(
        self, commits: Sequence[ChangeSet], read: Callable[[str], bytes], deltas: dict[BlobPair, Delta]
    ) -> None:
        """`commits` has children before their parents. `read` gives a blob. New comparisons are added to `deltas`."""
        self._commits = commits
        self._read = read
        self._deltas = deltas
        self._waiting: dict[tuple[str, str, bool], FileVersion] = {}
        self._seem_new: dict[tuple[str, ...], list[Wording]] = {}
        """By their marks. An older commit may turn out to have removed them, and then they were only put back."""
        self._lost: dict[tuple[int, str], list[Spot]] = {}

    def start(self, path: str, blob: str) -> FileVersion:
        """The version from which to go back. Call `follow` on it for the paragraphs of interest."""
        return self._wait(self.load(path, blob))

    def load(self, path: str, blob: str) -> FileVersion:
        data = self._data(blob)
        return FileVersion.of(path, blob, Paragraphs.of(data, is_prose(path)))

    def walk(self) -> Iterator[Comparison]:
        """Each change to the files that are followed, the newest first.

        The caller may `follow` more of a comparison's older version. The wordings are complete when the walk ends.
        """
        for number, commit in enumerate(self._commits):
            for path, change in commit.files.items():
                for prose in (True, False):
                    newer = self._waiting.pop((path, change.after, prose), None)
                    if newer:
                        yield from self._step_back(number, newer, change)

    def changes_around(self, number: int, version: FileVersion) -> Iterator[tuple[int, str, BlobChange]]:
        """What a commit and those near it did to other files of the same kind."""
        for other in sorted(
            range(number - _NEARBY_COMMITS, number + _NEARBY_COMMITS + 1), key=lambda n: abs(n - number)
        ):
            files = self._commits[other].files if 0 <= other < len(self._commits) else {}
            yield from ((other, path, change) for path, change in files.items() if _is_other_of_kind(path, version))

    def _data(self, blob: str) -> bytes:
        data = self._read(blob) if blob else b""
        return b"" if is_binary(data) else data

    def _wait(self, version: FileVersion) -> FileVersion:
        return self._waiting.setdefault((version.path, version.blob, version.paragraphs.prose), version)

    def _compare(self, number: int, newer: FileVersion, path: str, blob: str) -> Comparison:
        pair = BlobPair(blob, newer.blob, newer.paragraphs.prose)
        if pair in self._deltas:
            paragraphs, hunks = self._deltas[pair].applied_to(newer.paragraphs)
        else:
            paragraphs, hunks = newer.paragraphs.compared_with(self._data(blob))
            self._deltas[pair] = Delta.between(paragraphs, newer.paragraphs, hunks)
        return Comparison(number, FileVersion.of(path, blob, paragraphs), newer, hunks)

    def _step_back(self, number: int, newer: FileVersion, change: BlobChange) -> Iterator[Comparison]:
        sources = self._renamed_from(number, newer) or [(newer.path, blob) for blob in change.before]
        comparisons = [self._compare(number, newer, path, blob) for path, blob in sources]
        for comparison in comparisons:
            self._pass_unchanged(comparison)
        if self._seem_new or any(newer.followed):
            self._link_changed(number, newer, comparisons)
        for comparison in comparisons:
            yield comparison._replace(older=self._wait(comparison.older))

    def _link_changed(self, number: int, newer: FileVersion, comparisons: list[Comparison]) -> None:
        stretches = []
        for comparison in comparisons:
            links, rest = linking.without_rewording(comparison)
            self._link(number, links)
            stretches += rest
        removed = [spot for stretch in stretches for spot in stretch.removed]
        if len(comparisons) == 1:  # what a merge lacks of one parent was removed on the other side
            self._link_put_back(removed)
        for stretch in stretches:
            self._link(number, linking.reworded_in_place(stretch.removed, _followed(stretch.added)))
        added = _followed(spot for stretch in stretches for spot in stretch.added)
        if added:
            self._explain(number, newer, removed, added)

    def _pass_unchanged(self, comparison: Comparison) -> None:
        """Hand the older version the paragraphs that it has too."""
        newer = comparison.newer.followed
        older = self._wait(comparison.older)
        is_shared = older is not comparison.older  # another line of history has come to the same version
        last = Hunk(range(len(older.followed), 0), range(len(newer), 0))
        older_start = start = 0
        for hunk in (*comparison.hunks, last):
            run = newer[start : hunk.newer.start]
            newer[start : hunk.newer.start] = [None] * len(run)
            if is_shared:
                for place, wording in enumerate(run, older_start):
                    if wording:
                        wording.earlier = [older.follow(place)]
            else:
                older.followed[older_start : hunk.older.start] = run
            older_start, start = hunk.older.stop, hunk.newer.stop

    def _link(self, number: int, links: Iterable[linking.Link]) -> None:
        for added, sources, reworded in links:
            wording = added.version.followed[added.place]
            if wording:
                added.version.followed[added.place] = None
                wording.path = added.version.path
                wording.made_in = number if reworded else None
                wording.earlier = [self._wait(source.version).follow(source.place) for source in sources]

    def _link_put_back(self, removed: list[Spot]) -> None:
        for spot in removed:
            for mark in spot.marks():
                for wording in self._seem_new.pop(mark, ()):
                    wording.earlier = wording.earlier or [self._wait(spot.version).follow(spot.place)]

    def _explain(self, number: int, newer: FileVersion, removed: list[Spot], added: list[Spot]) -> None:
        """Look further for paragraphs that are like nothing in their place. What is left was written in this commit."""
        elsewhere = self._lost_by_others(number, newer)
        self._link(number, linking.moved(elsewhere, added))
        self._link(number, linking.reworded_elsewhere(removed + elsewhere, _followed(added)))
        if _followed(added):
            self._link(number, linking.moved(self._lost_nearby(number, newer), _followed(added)))
        for spot in added:
            wording = newer.followed[spot.place]
            if wording:
                newer.followed[spot.place] = None
                wording.path = newer.path
                wording.made_in = number
                for mark in spot.marks():
                    self._seem_new.setdefault(mark, []).append(wording)

    def _lost_nearby(self, number: int, newer: FileVersion) -> Iterator[Spot]:
        for other in range(number + 1, min(len(self._commits), number + 1 + _NEARBY_COMMITS)):
            yield from self._lost_by_others(other, newer)
        passed = set(self._commits[number].files)
        for other in reversed(range(max(0, number - _NEARBY_COMMITS), number)):  # pasted first, and cut afterwards
            yield from (spot for spot in self._lost_by_others(other, newer) if spot.version.path not in passed)
            passed.update(self._commits[other].files)

    def _lost_by_others(self, number: int, newer: FileVersion) -> list[Spot]:
        """The paragraphs that a commit took out of other files of the same kind."""
        found = []
        for path, change in self._commits[number].files.items():
            if not change.before[0] or not _is_other_of_kind(path, newer):
                continue
            if (number, path) not in self._lost:
                comparison = self._compare(number, self.load(path, change.after), path, change.before[0])
                _, rest = linking.without_rewording(comparison)
                self._lost[number, path] = [spot for stretch in rest for spot in stretch.removed]
            found += self._lost[number, path]
        return found

    def _renamed_from(self, number: int, newer: FileVersion) -> list[tuple[str, str]]:
        """The path and blob that the file had before the commit, if it had another name."""
        files = self._commits[number].files
        if not newer.blob or len(files[newer.path].before) > 1:
            return []
        for path, change in files.items():
            if change.before[0] == newer.blob:
                return [(path, newer.blob)]
        deleted = [
            (path, change.before[0])
            for path, change in files.items()
            if not change.after and _is_other_of_kind(path, newer)
        ]
        if files[newer.path].before[0] or not deleted:
            return []
        candidates = likeness.Candidates(self._data(blob).decode(errors="replace") for _, blob in deleted)
        closest = candidates.closest(newer.paragraphs.data.decode(errors="replace"), likeness.ELSEWHERE)
        return [] if closest is None else [deleted[closest]]


def _followed(spots: Iterable[Spot]) -> list[Spot]:
    return [spot for spot in spots if spot.version.followed[spot.place]]


def _is_other_of_kind(path: str, version: FileVersion) -> bool:
    if path == version.path:
        return False
    if version.paragraphs.prose:
        return is_prose(path)
    return PurePosixPath(path).suffix == PurePosixPath(version.path).suffix
