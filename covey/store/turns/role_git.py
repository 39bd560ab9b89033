"""The small `.git` in a private work tree. It serves the role's `git diff` and `git log`, and covey never reads it."""

import os
import stat
from pathlib import Path

from covey.store.repo_paths import overwrite, peek
from covey.store.turns.manifest import scan

_FOLDERS = {b"", b"objects", b"objects/info", b"refs"}
_FILES = {b"HEAD", b"config", b"index", b"objects/info/alternates", b"refs/.keep"}


def can_be_reused(gitdir: Path) -> bool:
    """Whether it holds only files that are written afresh for each turn."""
    if gitdir.is_symlink() or not gitdir.is_dir():
        return False
    found = scan(gitdir)
    are_writable = all(stat.S_ISREG(file.mode) and file.mode & stat.S_IWUSR for file in found.files.values())
    return found.folders.keys() == _FOLDERS and found.files.keys() == _FILES and are_writable


def make(gitdir: Path, common: Path, head: str) -> None:
    """A repository that borrows the objects of `common`. The index is the caller's to write."""
    for folder in ("objects/info", "refs"):
        os.makedirs(gitdir / folder, exist_ok=True)
    overwrite(gitdir / "refs/.keep", b"")  # git needs the folder, and covey sweeps empty ones away
    is_sha256 = len(head) > 40
    extensions = "repositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n" if is_sha256 else ""
    overwrite(gitdir / "config", f"[core]\n{extensions}".encode())
    overwrite(gitdir / "objects/info/alternates", os.fsencode(common / "objects") + b"\n")
    overwrite(gitdir / "HEAD", f"{head}\n".encode())
    shallow = peek(common / "shallow")
    if shallow:
        overwrite(gitdir / "shallow", shallow)
