"""The small `.git` in a private work tree. It serves the role's own git, and covey never reads it."""

import os
import re
import stat
from collections.abc import Iterable, Mapping
from pathlib import Path

from covey.store.git.objects import Objects
from covey.store.repo_paths import overwrite, peek
from covey.store.turns.loose_objects import LooseObjects
from covey.store.turns.scanning import scan

_FOLDERS = {b"", b"objects", b"objects/info", b"refs"}
_FILES = {b"HEAD", b"config", b"index", b"objects/info/alternates", b"refs/.keep"}


def can_be_reused(gitdir: Path) -> bool:
    """Whether it holds only files that are written afresh for each turn."""
    if gitdir.is_symlink() or not gitdir.is_dir():
        return False
    found = scan(gitdir)
    files = found.files
    are_writable = all(stat.S_ISREG(file.mode) and file.mode & stat.S_IWUSR for file in files.values())
    return found.folders.keys() == _FOLDERS and files.keys() == _FILES and are_writable


def make_empty(gitdir: Path, head: str, settings: str = "") -> None:
    """`settings` are more lines for its config, from the section `core` on."""
    for folder in ("objects/info", "refs"):
        os.makedirs(gitdir / folder, exist_ok=True)
    overwrite(gitdir / "refs/.keep", b"")  # git needs the folder, and covey sweeps empty ones away
    is_sha256 = len(head) > 40
    extensions = "repositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n" if is_sha256 else ""
    overwrite(gitdir / "config", f"[core]\n{extensions}[core]\n{settings}".encode())
    overwrite(gitdir / "HEAD", f"{head}\n".encode())


def make(gitdir: Path, common: Path, head: str) -> None:
    """A repository that borrows the objects of `common`. The index is the caller's to write."""
    make_empty(gitdir, head)
    overwrite(gitdir / "objects/info/alternates", os.fsencode(common / "objects") + b"\n")
    shallow = peek(common / "shallow")
    if shallow:
        overwrite(gitdir / "shallow", shallow)


def commit_on_copy(gitdir: Path, source: Objects, copy: Path, *, root: str, parent: str, like: str) -> str:
    """Commit the tree `root` on `parent`, with the files that `copy` lacks. It is as old as the commit `like`."""
    folder = gitdir / "objects"
    for name in ("info", "pack"):
        os.makedirs(folder / name, exist_ok=True)
    # Until `make_on_copy` replaces it.
    overwrite(folder / "info/alternates", os.fsencode(f"{source.folder}\n{copy}\n"))
    wanted = f"{root}\n^{parent}^{{tree}}\n"
    git = source.git.using(GIT_OBJECT_DIRECTORY=str(folder))
    git.run("pack-objects", "--quiet", "--revs", "--window=0", str(folder / "pack/pack"), stdin=wanted.encode())
    own = LooseObjects(folder, like)
    time = re.findall(r"(?m)^committer .*> (.*)$", (source.read(like) or b"").decode("latin-1"))[0]
    people = "".join(f"{kind} covey <covey@localhost> {time}\n" for kind in ("author", "committer"))
    return own.write("commit", f"tree {root}\nparent {parent}\n{people}\nThe start of this turn\n".encode())


def make_on_copy(gitdir: Path, copy: Path, head: str, settings: Mapping[str, str]) -> None:
    """A repository that borrows the objects in `copy`. Of the author's `settings`, it gets those for line endings."""
    lines = [f"{name} = {settings[f'core.{name}']}" for name in ("autocrlf", "eol") if f"core.{name}" in settings]
    lines += ["[diff]", "ignoreSubmodules = dirty"]  # their objects are not in the sandbox
    make_empty(gitdir, head, "".join(f"{line}\n" for line in lines))
    overwrite(gitdir / "objects/info/alternates", os.fsencode(copy) + b"\n")


def exclude(gitdir: Path, folders: Iterable[str]) -> None:
    """Keep folders out of the role's `git status`."""
    os.makedirs(gitdir / "info", exist_ok=True)
    overwrite(gitdir / "info/exclude", os.fsencode("".join(f"/{folder}/\n" for folder in folders)))


def exclude_as(gitdir: Path, patterns: Path) -> None:
    """Ignore what that file lists."""
    os.makedirs(gitdir / "info", exist_ok=True)
    overwrite(gitdir / "info/exclude", peek(patterns))
