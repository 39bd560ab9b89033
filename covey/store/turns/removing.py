"""Deleting what a role has made."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path


def remove(path: Path) -> None:
    """Delete a folder even if a role made parts of it read-only, or its paths too long to name."""
    if not os.path.lexists(path):
        return
    if path.is_symlink() or not path.is_dir():
        path.unlink()
        return
    path.chmod(0o700)
    for _, below, _, folder in os.fwalk(path):
        for name in below:
            if stat.S_ISDIR(os.lstat(name, dir_fd=folder).st_mode):
                os.chmod(name, 0o700, dir_fd=folder)
    shutil.rmtree(path, ignore_errors=True)


def remove_if_empty(folder: bytes) -> bool:
    with suppress(OSError):
        os.rmdir(folder)
        return True
    return False
