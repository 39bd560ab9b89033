"""Questions to a work tree and its index."""

import os
import stat
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from covey.protocol.snapshot import EXECUTABLE, PLAIN, Entry
from covey.store.git import Git, names

_MOST_ARGUMENTS = 500
LINK = "120000"


class Dirty(NamedTuple):
    path: str
    head: Entry | None
    mode: str
    """Of the file; empty if it is deleted or git does not know it."""
    staged: bool
    deleted: bool


def status(git: Git, paths: Collection[str] = (), *, untracked: str = "all") -> list[Dirty]:
    """Uncommitted changes, ignored files aside."""
    options = ("--porcelain=v2", "-z", f"--untracked-files={untracked}", "--no-renames", "--ignore-submodules")
    found = []
    for line in names(git.run("status", *options, "--", *paths)):
        if line[0] == "?":
            found.append(Dirty(line[2:], None, "", False, False))
        elif line[0] == "u":
            found.append(Dirty(line.split(" ", 10)[10], None, "", True, False))
        elif line[0] == "1":
            _, code, _, mode, _, file_mode, oid, _, path = line.split(" ", 8)
            head = Entry(mode, oid) if int(mode) else None
            found.append(
                Dirty(path, head, file_mode if int(file_mode) else "", code[0] != "." or code[1] == "A", "D" in code)
            )
    return found


def staged(git: Git, paths: Collection[str]) -> dict[str, Entry | None]:
    found: dict[str, Entry | None] = {}
    for line in names(git.run("ls-files", "-s", "-z", "--", *(paths if len(paths) < _MOST_ARGUMENTS else ()))):
        head, _, path = line.partition("\t")
        found[path] = Entry(*head.split(" ")[:2])
    return found


def hashed(git: Git, paths: Iterable[str]) -> dict[str, Entry | None]:
    """The files as git would commit them now. Their content is stored; the index is not touched."""
    found: dict[str, Entry | None] = dict.fromkeys(paths)
    modes = {}
    for path in found:
        with suppress(FileNotFoundError, NotADirectoryError):
            mode = os.lstat(git.folder / path).st_mode
            if stat.S_ISLNK(mode):
                target = os.fsencode(os.readlink(git.folder / path))
                found[path] = Entry(LINK, git.line("hash-object", "-w", "--stdin", stdin=target))
            elif stat.S_ISREG(mode):
                modes[path] = EXECUTABLE if mode & stat.S_IXUSR else PLAIN
    listed = list(modes)
    for start in range(0, len(listed), _MOST_ARGUMENTS):
        batch = listed[start : start + _MOST_ARGUMENTS]
        for path, oid in zip(batch, git.line("hash-object", "-w", "--", *batch).split(), strict=True):
            found[path] = Entry(modes[path], oid)
    return found


def stage(git: Git, entries: Mapping[str, Entry | None]) -> None:
    if gone := [path for path, entry in entries.items() if entry is None]:
        git.run("update-index", "-z", "--force-remove", "--stdin", stdin=os.fsencode("\0".join(gone) + "\0"))
    lines = "".join(f"{entry.mode} {entry.oid}\t{path}\0" for path, entry in entries.items() if entry)
    git.run("update-index", "-z", "--index-info", stdin=os.fsencode(lines))
    git.attempt("update-index", "-q", "--refresh")


def write_out(git: Git, entries: Mapping[str, Entry | None]) -> None:
    """Make these files what the index says."""
    for path in (path for path, entry in entries.items() if entry is None):
        with suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError):
            os.unlink(git.folder / path)
    listed = "".join(f"{path}\0" for path, entry in entries.items() if entry)
    git.run("checkout-index", "-f", "-u", "-z", "--stdin", stdin=os.fsencode(listed))
