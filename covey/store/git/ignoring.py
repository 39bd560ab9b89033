"""Asking git which paths of a work tree it ignores."""

from collections.abc import Sequence
from pathlib import Path

from covey.store.git.command import Git, GitFailed, joined, names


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


def in_checkout(git: Git) -> list[str]:
    return names(git.run("ls-files", "-z", "--others", "--ignored", "--exclude-standard"))
