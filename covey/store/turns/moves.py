"""Recognising a large file that was only moved, without reading it."""

import os
import stat
from collections import Counter
from collections.abc import Sequence

from covey.store.git.command import Git, joined, names
from covey.store.turns.manifest import Manifest
from covey.store.turns.scanning import FileStatus, Scan

LARGE = 2**20
"""A smaller file is read. So is one with other attributes in its new place, where git may convert it differently."""


def _same_file(status: FileStatus) -> tuple[int, int, int, int]:
    return status.inode, status.size, status.modified, status.mode


def sources(git: Git, manifest: Manifest, found: Scan, changed: Sequence[str]) -> dict[str, str]:
    """Where each of the moved ones among the `changed` paths was laid out."""
    files = found.files
    left = {}
    arrived = {}
    for path in changed:
        recorded = manifest.file(os.fsencode(path))
        status = files.get(os.fsencode(path))
        if recorded and recorded.status.size >= LARGE and recorded.status.modified < manifest.taken:
            left[_same_file(recorded.status)] = path
        if status and status.size >= LARGE and stat.S_ISREG(status.mode):
            arrived[path] = _same_file(status)
    moved = {path: left[file] for path, file in arrived.items() if left.get(file, path) != path}
    if not moved or any(path.endswith(".gitattributes") for path in changed):
        return {}
    alike = _count_alike(manifest)
    attributes = _attributes(git, [*moved, *moved.values()])
    return {
        path: source
        for path, source in moved.items()
        if alike[_size_and_time(files[os.fsencode(path)])] == 1 and attributes[path] == attributes[source]
    }


def _size_and_time(status: FileStatus) -> tuple[int, int]:
    return status.size, status.modified


def _count_alike(manifest: Manifest) -> Counter[tuple[int, int]]:
    """git writes several files in one tick of the clock. A copy of one can then get the inode of another."""
    files = (file for folder in manifest.folders for file in manifest.files_in(folder).values())
    return Counter(_size_and_time(file.status) for file in files if file.status.size >= LARGE)


def _attributes(git: Git, paths: Sequence[str]) -> dict[str, dict[str, str]]:
    fields = names(git.run("check-attr", "-z", "--all", "--stdin", stdin=joined(paths)))
    found: dict[str, dict[str, str]] = {path: {} for path in paths}
    for path, name, value in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
        found[path][name] = value
    return found
