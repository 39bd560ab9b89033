"""Taking kept work out of a clone that is about to vanish."""

from pathlib import Path

from covey.store.git.command import Git
from covey.store.turns.kept import KEPT


def kept_refs(git: Git) -> list[str]:
    return git.line("for-each-ref", "--format=%(refname)", KEPT).splitlines()


def write(git: Git, ref: str, file: Path) -> None:
    """Only the ref's own commit, which any clone of the branch can fetch."""
    git.run("bundle", "create", "--quiet", str(file.absolute()), f"{ref}^..{ref}")
