"""A folder that covey holds for a workspace, outside it. One file in it names the workspace, and is the folder's lock.

Turns share the lock, and whoever cleans needs it alone. The file's time says when the folder was last used.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from covey.store.repo_paths import lstat, peek

NOTE = "workspace"


def _lock(folder: Path, how: int) -> IO[bytes] | None:
    """Nothing if the folder was deleted meanwhile. Raises `BlockingIOError` as `flock` does."""
    try:
        file = open(os.open(folder / NOTE, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600), "r+b", buffering=0)  # noqa: SIM115
    except FileNotFoundError:
        return None
    try:
        fcntl.flock(file, how)
    except OSError:
        file.close()
        raise
    present = lstat(folder / NOTE)
    if present and os.path.samestat(present, os.fstat(file.fileno())):
        return file
    file.close()
    return None


@contextmanager
def using(folder: Path, common: Path) -> Iterator[None]:
    """Make the folder, and keep it from being cleaned. `common` is the workspace's git folder."""
    file = None
    while file is None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        file = _lock(folder, fcntl.LOCK_SH)
    with file:
        with suppress(OSError):  # a full disk must not keep a dead runner's work from being rescued
            file.write(os.fsencode(common))
            file.truncate()
        yield


@contextmanager
def alone(folder: Path, *, only_looks: bool) -> Iterator[bool]:
    """Whether nobody is using the folder. If so, nobody can start to until the block ends."""
    if only_looks and not lstat(folder / NOTE):
        yield True
        return
    try:
        file = _lock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file = None
    if file is None:
        yield False
        return
    with file:
        yield True


def owner(folder: Path) -> Path | None:
    """The git folder of the workspace that last used it."""
    noted = b"" if (folder / NOTE).is_symlink() else peek(folder / NOTE)
    return Path(os.fsdecode(noted)) if noted else None
