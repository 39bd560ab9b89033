"""Questions to a work tree and its index."""

import os
import stat
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from covey.protocol.snapshot import EXECUTABLE, PLAIN, TreeEntry
from covey.store.git.command import Git, joined, names
from covey.store.repo_paths import lstat

_MOST_ARGUMENTS = 500
LINK = "120000"

Entries = Mapping[str, TreeEntry | None]


class Dirty(NamedTuple):
    path: str
    head: TreeEntry | None
    mode: str
    """Of the file; empty if it is deleted or git does not know it."""
    staged: bool
    deleted: bool


def same(file: TreeEntry | None, entry: TreeEntry | None) -> bool:
    """By content alone, since not every file system has modes."""
    if file is None or entry is None:
        return file is entry
    return file.oid == entry.oid


def in_the_way(root: Path, path: str, leaving: Collection[str]) -> list[str]:
    """The files that writing `path` would destroy, other than those that are `leaving`."""
    full = root / path
    if full.is_dir() and not full.is_symlink():
        inside = (file for file in full.rglob("*") if file.is_symlink() or not file.is_dir())
        return [name for file in inside if (name := file.relative_to(root).as_posix()) not in leaving]
    above = (path[:at] for at, char in enumerate(path) if char == "/")
    found = [name for name in (path, *above) if (seen := lstat(f"{root}/{name}")) and not stat.S_ISDIR(seen.st_mode)]
    return [name for name in found if name.casefold() not in map(str.casefold, leaving)]


def status(git: Git, paths: Collection[str] = (), *, untracked: str = "all") -> list[Dirty]:
    """Uncommitted changes, ignored files aside."""
    options = ("--porcelain=v2", "-z", f"--untracked-files={untracked}", "--no-renames", "--ignore-submodules")
    found = []
    for line in names(git.run("status", *options, "--", *paths)):
        kind, _, rest = line.partition(" ")
        if kind == "?":
            found.append(Dirty(rest, head=None, mode="", staged=False, deleted=False))
        elif kind == "u":
            *_, path = rest.split(" ", 9)
            found.append(Dirty(path, head=None, mode="", staged=True, deleted=False))
        elif kind == "1":
            code, _, mode, _, file_mode, oid, _, path = rest.split(" ", 7)
            head = TreeEntry(mode, oid) if int(mode) else None
            is_staged = not code.startswith(".") or code.endswith("A")  # `.A` comes from `git add -N`
            found.append(Dirty(path, head, file_mode if int(file_mode) else "", is_staged, deleted="D" in code))
    # After `git rm --cached` a file is listed as staged, and once more as untracked.
    staged_paths = {change.path for change in found if change.staged}
    return [change for change in found if change.staged or change.path not in staged_paths]


def staged(git: Git, paths: Collection[str]) -> dict[str, TreeEntry | None]:
    found: dict[str, TreeEntry | None] = {}
    for line in names(git.run("ls-files", "-s", "-z", "--", *(paths if len(paths) < _MOST_ARGUMENTS else ()))):
        head, _, path = line.partition("\t")
        mode, oid, _ = head.split(" ")
        found[path] = TreeEntry(mode, oid)
    return found


def hashed(git: Git, paths: Iterable[str], *options: str) -> dict[str, TreeEntry | None]:
    """The files as git would commit them now. Their content is stored; the index is not touched."""
    found: dict[str, TreeEntry | None] = dict.fromkeys(paths)
    modes = {}
    for path in found:
        with suppress(FileNotFoundError, NotADirectoryError):
            mode = os.lstat(git.folder / path).st_mode
            if stat.S_ISLNK(mode):
                target = os.fsencode(os.readlink(git.folder / path))
                found[path] = TreeEntry(LINK, git.line("hash-object", "-w", "--stdin", stdin=target))
            elif stat.S_ISREG(mode):
                modes[path] = EXECUTABLE if mode & stat.S_IXUSR else PLAIN
    listed = list(modes)
    for start in range(0, len(listed), _MOST_ARGUMENTS):
        batch = listed[start : start + _MOST_ARGUMENTS]
        oids = git.line("-c", "core.safecrlf=false", "hash-object", "-w", *options, "--", *batch).split()
        for path, oid in zip(batch, oids, strict=True):
            found[path] = TreeEntry(modes[path], oid)
    return found


def sizes(git: Git, entries: Sequence[TreeEntry | None]) -> list[int]:
    """In bytes, without reading the files. 0 for what git does not have."""
    asked = "".join(f"{entry.oid if entry else 'none'}\n" for entry in entries)
    answers = git.line("cat-file", "--batch-check=%(objectsize)", stdin=asked.encode()).split("\n")
    return [int(answer) if entry and answer.isdigit() else 0 for entry, answer in zip(entries, answers, strict=True)]


def stage(git: Git, entries: Entries) -> None:
    gone = [path for path, entry in entries.items() if entry is None]
    if gone:
        git.run("update-index", "-z", "--force-remove", "--stdin", stdin=joined(gone))
    lines = (f"{entry.mode} {entry.oid}\t{path}" for path, entry in entries.items() if entry)
    git.run("update-index", "-z", "--index-info", stdin=joined(lines))
    git.run("update-index", "-q", "--unmerged", "--refresh")


def write_out(git: Git, entries: Entries) -> None:
    """Put these into the index and into the files."""
    if not entries:
        return
    stage(git, entries)
    for file in (git.folder / path for path, entry in entries.items() if entry is None):
        with suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError):
            file.unlink()
    present = (path for path, entry in entries.items() if entry)
    git.run("checkout-index", "-f", "-u", "-z", "--stdin", stdin=joined(present))
