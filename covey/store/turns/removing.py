"""Deleting what a role has made."""

import os
import shutil
from contextlib import suppress
from pathlib import Path


def remove(path: Path) -> None:
    """Delete a folder even if a role made parts of it read-only."""
    if path.is_symlink() or path.is_file():
        path.unlink()
        return
    if path.is_dir():
        path.chmod(0o700)
    for folder, below, _ in os.walk(path):
        for name in below:
            inner = os.path.join(folder, name)
            if not os.path.islink(inner):
                os.chmod(inner, 0o700)
    shutil.rmtree(path, ignore_errors=True)


def remove_if_empty(folder: bytes) -> bool:
    with suppress(OSError):
        os.rmdir(folder)
        return True
    return False
