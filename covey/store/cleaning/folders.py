"""Listing, measuring and deleting folders. Nothing here follows a link."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from covey.store.cleaning.in_use import NOTE
from covey.store.repo_paths import lstat
from covey.store.turns.removing import remove

_BLOCK = 512


def is_folder(path: Path) -> bool:
    found = lstat(path)
    return found is not None and stat.S_ISDIR(found.st_mode)


def inside(folder: Path) -> list[Path]:
    """Nothing, for a link or for a folder that is missing or cannot be read."""
    with suppress(OSError):
        if is_folder(folder):
            return sorted(folder.iterdir())
    return []


def last_changed(paths: Iterable[Path]) -> datetime:
    times = [found.st_mtime for found in map(lstat, paths) if found]
    return datetime.fromtimestamp(max(times, default=0), UTC)


def disk_size(paths: Iterable[Path]) -> int:
    """The bytes that they take on the disk. A file with several names counts once."""
    total = 0
    seen = set()
    waiting = [str(path) for path in paths]
    while waiting:
        path = waiting.pop()
        with suppress(OSError):
            found = os.lstat(path)
            if found.st_ino not in seen:
                seen.add(found.st_ino)
                total += found.st_blocks * _BLOCK
            if stat.S_ISDIR(found.st_mode):
                waiting += [f"{path}/{name}" for name in os.listdir(path)]
    return total


def delete(paths: Iterable[Path]) -> None:
    """In this order. Raises `OSError` at the first that does not go."""
    for path in paths:
        if is_folder(path):
            remove(path)
            if is_folder(path):
                raise OSError(f"some files in {path} cannot be deleted")
        else:
            path.unlink(missing_ok=True)


def delete_with_lock(folder: Path) -> None:
    """For whoever has the folder `alone`. The lock goes last, because a waiting turn then starts to fill the folder."""
    delete([*(path for path in inside(folder) if path.name != NOTE), folder / NOTE])
    delete_if_empty([folder])


def delete_if_empty(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()
