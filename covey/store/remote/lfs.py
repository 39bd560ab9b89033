"""Git LFS sends its files from a `pre-push` hook. covey runs no hooks, so it looks for such files itself."""

import re
import shutil
from collections.abc import Iterable

from covey.protocol.snapshot import EXECUTABLE, PLAIN, TreeEntry
from covey.store.git.objects import Objects
from covey.store.repo_paths import RepoPaths, peek

_POINTER = b"version https://git-lfs.github.com/spec/"
LARGEST_POINTER = 1024


def is_pointer(blob: bytes) -> bool:
    return blob.startswith(_POINTER)


def has_files_to_send(objects: Objects, entries: Iterable[TreeEntry | None]) -> bool:
    files = (entry.oid for entry in entries if entry and entry.mode in (PLAIN, EXECUTABLE))
    small = (objects.read(oid) or b"" for oid in files if objects.size(oid) <= LARGEST_POINTER)
    return shutil.which("git-lfs") is not None and any(is_pointer(data) for data in small)


def content(repo: RepoPaths, blob: bytes) -> bytes:
    """The file that a pointer stands for, if this clone has it. Any other blob is its own content."""
    found = re.search(rb"\noid sha256:([0-9a-f]{64})\n", blob) if is_pointer(blob) else None
    if not found:
        return blob
    oid = found[1].decode()
    return peek(repo.common / "lfs" / "objects" / oid[:2] / oid[2:4] / oid) or blob
