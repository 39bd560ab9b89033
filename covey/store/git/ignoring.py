"""Asking git which paths of a work tree it ignores."""

import os
from collections.abc import Sequence
from pathlib import Path

from covey.store.git.command import Git, GitFailed, joined, names
from covey.store.git.objects import Objects
from covey.store.repo_paths import peek


def ignored(git: Git, tree: Path, paths: Sequence[str]) -> set[str]:
    if not paths:
        return set()
    # `check-ignore` refuses literal pathspecs; after `./` no name reads as magic.
    there = Git(tree, git.env | {"GIT_WORK_TREE": str(tree), "GIT_LITERAL_PATHSPECS": "0"})
    asked = joined(f"./{path}" for path in paths)
    done = there.attempt("check-ignore", "--no-index", "-z", "--stdin", stdin=asked)
    if done.code not in (0, 1):
        raise GitFailed("check-ignore", done.errors)
    return {path.removeprefix("./") for path in names(done.out)}


def taken_out(objects: Objects, tip: str, paths: Sequence[str]) -> set[str]:
    """Of files that were committed once, those that the author has since taken out of git and ignores."""
    root = objects.root(tip)
    gone = [path for path in paths if objects.entry(root, path) is None]
    checkout = objects.repo.root
    # git refuses to answer for a path that now leads through a symbolic link.
    folders = {os.path.dirname(path) for path in gone}
    linked = {folder for folder in folders if _leads_through_link(checkout, Path(folder))}
    return ignored(objects.git, checkout, [path for path in gone if os.path.dirname(path) not in linked])


def _leads_through_link(checkout: Path, folder: Path) -> bool:
    return any(os.path.islink(checkout / part) for part in (folder, *folder.parents))


def of_user(git: Git) -> bytes:
    """The patterns that the user has for all repositories."""
    named = os.fsdecode(git.attempt("config", "--path", "--get", "core.excludesFile").out).strip()
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "git/ignore"
    return peek(git.folder / named if named else usual)


def in_checkout(git: Git) -> list[str]:
    return names(git.run("ls-files", "-z", "--others", "--ignored", "--exclude-standard"))


def topmost(git: Git) -> frozenset[bytes]:
    """The ignored files and folders of `git`'s work tree that lie in no other of them. git enters none of them."""
    listed = git.run("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    found: list[bytes] = []
    for path in sorted(listed.split(b"\0")[:-1]):
        if not (found and found[-1].endswith(b"/") and path.startswith(found[-1])):
            found.append(path)
    return frozenset(path.removesuffix(b"/") for path in found)
