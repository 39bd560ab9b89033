"""How many words a committed file has. Each version is counted once in a clone, since every brief lists the files."""

from collections.abc import Iterable
from contextlib import suppress

import msgspec

from covey.protocol.formats.text import word_count
from covey.protocol.snapshot import TreeEntry
from covey.store.git import diffs
from covey.store.git.objects import Objects

_FILE = "word-counts"
_KEPT = 1000


def count_words(objects: Objects, entries: Iterable[TreeEntry]) -> dict[str, int | None]:
    """By the blob's id. `None` for what is not text."""
    known: dict[str, int | None] = {}
    with suppress(msgspec.ValidationError):
        known = msgspec.convert(objects.repo.local.load(_FILE), dict[str, int | None])
    counts = {entry.oid: known[entry.oid] if entry.oid in known else _count(objects, entry) for entry in entries}
    if not counts.keys() <= known.keys():
        others = [(oid, count) for oid, count in known.items() if oid not in counts]
        with suppress(OSError):  # they are counted again next time
            objects.repo.local.save(_FILE, dict([*others, *counts.items()][-_KEPT:]))
    return counts


def _count(objects: Objects, entry: TreeEntry) -> int | None:
    text = diffs.text_of(objects, entry)
    # A PDF need not have a NUL near its start, so git can take it for text.
    return None if text is None or text.startswith("%PDF-") else word_count(text)
