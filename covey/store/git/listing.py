"""The files of a commit that patterns select."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence

from covey.protocol.formats.text import tidy
from covey.protocol.layout import HISTORY
from covey.protocol.snapshot import EXECUTABLE, FOLDER, PLAIN, TreeEntry
from covey.protocol.team.permissions import is_plain, selects
from covey.store.git.objects import GITLINK, Objects
from covey.store.git.trees import parse_row


def selected(
    objects: Objects, commit: str, patterns: Sequence[str], left_out: Sequence[str] = HISTORY
) -> dict[str, TreeEntry]:
    """A link stands for the file that it leads to. The folders that are `left_out` are not looked at."""
    root = objects.root(commit)
    starts = [_literal_start(pattern) for pattern in patterns if not pattern.startswith("!")]

    def walk(folder: str, oid: str) -> Iterator[tuple[str, TreeEntry]]:
        for name, entry in map(parse_row, objects.tree(oid).rows):
            path = folder + os.fsdecode(name)
            typed = tidy(path)
            if path in left_out or not any(start.startswith(typed) or typed.startswith(start) for start in starts):
                continue
            if entry.mode == FOLDER:
                yield from walk(f"{path}/", entry.oid)
            elif entry.mode != GITLINK and selects(patterns, path):
                file = entry if entry.mode in (PLAIN, EXECUTABLE) else _target(objects, root, path, entry, left_out)
                if file:
                    yield path, file

    return dict(walk("", root)) if starts else {}


def _literal_start(pattern: str) -> str:
    """How every path that the pattern selects begins."""
    if "/" not in pattern.rstrip("/"):
        return ""
    return re.split(r"[*?\[\\]", pattern.lstrip("/").rstrip())[0]


def _target(objects: Objects, root: str, path: str, link: TreeEntry, left_out: Sequence[str]) -> TreeEntry | None:
    written = os.fsdecode(objects.read(link.oid) or b"")
    target = posixpath.normpath(posixpath.join(posixpath.dirname(path), written))
    if not is_plain(target) or target.partition("/")[0] in left_out:
        return None
    entry = objects.entry(root, target)
    return entry if entry and entry.mode in (PLAIN, EXECUTABLE) else None
