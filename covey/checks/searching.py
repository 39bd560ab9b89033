"""Which of the things in a turn's changes are new. A file is read only if the answer depends on it."""

from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from covey.checks.changes import (
    Change,
    Content,
    Hit,
    Located,
    is_binary,
    is_json,
    is_named_as_text,
    locate,
    pieces_of,
    size_of,
    to_scan,
    whole,
)
from covey.checks.windows import FileWindow, windows
from covey.store.git.blobs import REACH

Scan = Callable[[str], Iterable[Hit]]

_LARGE_BYTES = 1024 * 1024
_found_clean: deque[Hashable] = deque(maxlen=256)
"""Large blobs in which a search found nothing. The checks and the commit's screen ask the same, one after the other."""


class FileSearch(NamedTuple):
    """A scan whose hits depend only on the text near them, so that it can take a file a part at a time."""

    scan: Scan
    may_hold: Callable[[bytes], bool] = lambda data: True
    """A quick look. Bytes for which it says no hold no hit, and are not decoded."""
    skips_binary: bool = False
    identity: Hashable = None
    """If given, it is equal only for searches that find the same."""


class _HitOnLine(NamedTuple):
    place: Located
    line_hash: int
    """Of the text of its line."""


def introduced(changes: Sequence[Change], search: FileSearch | Scan) -> list[Located]:
    """The hits that the changes added. One that was only moved, rewrapped or renamed with its file is not new.

    A plain scan is given each file whole.
    """
    changes = without_moves(changes)
    if isinstance(search, FileSearch) and search.skips_binary:
        changes = [change for change in changes if not is_binary(change.after, change.path)]
    found = [each for change in changes for each in _found(change, change.after, search)]
    unexplained = Counter(each.place.hit.key for each in found)
    with_hits = {each.place.path for each in found}
    others = (change for change in changes if change.path not in with_hits)
    earlier: Counter[str] = Counter()
    old_lines: set[tuple[str, int]] = set()

    def count_earlier(change: Change) -> None:
        for each in _found(change, change.before, search):
            earlier[each.place.hit.key] += 1
            old_lines.add((change.path, each.line_hash))

    for change in changes:
        if change.path in with_hits:
            count_earlier(change)
    if not unexplained <= earlier:
        for change in sorted(others, key=lambda change: size_of(change.before)):
            count_earlier(change)
            if unexplained <= earlier:
                break
    new = []
    # Hits on unchanged lines use up the earlier ones first, so that a finding points at the line that was added.
    for place, _ in sorted(found, key=lambda each: (each.place.path, each.line_hash) not in old_lines):
        earlier[place.hit.key] -= 1
        if earlier[place.hit.key] < 0:
            new.append(place)
    return sorted(new)


def without_moves(changes: Sequence[Change]) -> list[Change]:
    """Content that left one place and came to another, where it is read in the same way, is taken out of both."""

    def reading(path: str, content: Content | None) -> Hashable:
        return content, is_json(path), is_named_as_text(path)

    changes = [change for change in changes if change.before != change.after]
    left = Counter(reading(change.path, change.before) for change in changes)
    arrived = Counter(reading(change.path, change.after) for change in changes)
    leaving = left & arrived
    arriving = leaving.copy()

    def unless_moved(path: str, content: Content | None, moves: Counter[Hashable]) -> Content | None:
        key = reading(path, content)
        moves[key] -= 1
        return None if moves[key] >= 0 else content

    return [
        replace(
            change,
            before=unless_moved(change.path, change.before, leaving),
            after=unless_moved(change.path, change.after, arriving),
        )
        for change in changes
    ]


def _found(change: Change, content: Content | None, search: FileSearch | Scan) -> list[_HitOnLine]:
    """The hits in one of the change's two sides."""
    path = change.path
    if content is None:
        return []
    if not isinstance(search, FileSearch):
        return list(_in_window(path, FileWindow(b"", whole(content), b"", 0), search))
    if search.skips_binary and is_binary(content, path):
        return []
    key = None
    if search.identity is not None and not isinstance(content, bytes) and content.size > _LARGE_BYTES:
        key = (content.oid, is_json(path), search.identity)
        if key in tuple(_found_clean):  # a copy, since another turn's thread may add to it
            return []
    found = [
        each
        for window in _windows(change, content)
        if _may_hold(path, window, search)
        for each in _in_window(path, window, search.scan)
    ]
    if key and not found:
        _found_clean.append(key)
    return found


def _windows(change: Change, content: Content) -> Iterator[FileWindow]:
    """Of a file that was only added to, such as the inbox, the old part has the same hits on both sides."""
    before, after = change.before, change.after
    if isinstance(before, bytes) and isinstance(after, bytes) and after.startswith(before):
        start = max(0, len(before) - REACH)
        return windows(pieces_of(whole(content)[start:]), skipped=before[:start])
    return windows(pieces_of(content))


def _may_hold(path: str, window: FileWindow, search: FileSearch) -> bool:
    data = window.body + window.tail
    return (is_json(path) and b"\\u" in window.lead[-5:] + data) or search.may_hold(data)


def _in_window(path: str, window: FileWindow, scan: Scan) -> Iterator[_HitOnLine]:
    lead, body, tail, lines_before = window
    text = to_scan(path, lead + body + tail)
    hits = list(scan(text))
    if not hits:
        return
    start = len(to_scan(path, lead))
    end = len(to_scan(path, lead + body)) if tail else len(text)
    lines = text.split("\n")
    for place in locate(path, text, (hit for hit in hits if start <= hit.start < end)):
        yield _HitOnLine(place._replace(line=lines_before + place.line), hash(lines[place.line - 1]))
