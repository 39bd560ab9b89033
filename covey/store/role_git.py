"""The small `.git` in a private work tree. It serves the role's `git diff` and `git log`, and covey never reads it."""

import os
from pathlib import Path

from covey.store.site import peek


def make(gitdir: Path, common: Path, head: str) -> None:
    """A new repository with no index, which borrows the objects of `common`."""
    for folder in ("objects/info", "refs"):
        os.makedirs(gitdir / folder)
    (gitdir / "refs/.keep").touch()  # git needs the folder, and covey sweeps empty ones away
    is_sha256 = len(head) > 40
    extensions = "repositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n" if is_sha256 else ""
    (gitdir / "config").write_text(f"[core]\n{extensions}")
    (gitdir / "objects/info/alternates").write_bytes(os.fsencode(common / "objects") + b"\n")
    (gitdir / "HEAD").write_text(f"{head}\n")
    if shallow := peek(common / "shallow"):
        (gitdir / "shallow").write_bytes(shallow)
