"""Git LFS sends its files from a `pre-push` hook. covey runs no hooks, so it looks for such files itself."""

import shutil
from collections.abc import Iterable

from covey.protocol.snapshot import EXECUTABLE, PLAIN, TreeEntry
from covey.store.git.objects import Objects

_POINTER = b"version https://git-lfs.github.com/spec/"
_LARGEST_POINTER = 1024


def has_files_to_send(objects: Objects, entries: Iterable[TreeEntry | None]) -> bool:
    files = (entry.oid for entry in entries if entry and entry.mode in (PLAIN, EXECUTABLE))
    small = (objects.read(oid) or b"" for oid in files if objects.size(oid) <= _LARGEST_POINTER)
    return shutil.which("git-lfs") is not None and any(data.startswith(_POINTER) for data in small)
