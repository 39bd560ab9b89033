"""What git can tell of a repository that is to become a project."""

import os
import re
import time
from pathlib import Path
from typing import NamedTuple

from covey.errors import BadInput
from covey.store.git.command import Git
from covey.store.projects.clone import uses_sha256
from covey.store.pulls.remotes import remotes_of
from covey.store.repo_paths import repo_at

_USUAL_BASES = ("main", "master", "trunk", "develop")
_ANSWER_SECONDS = 60


class Discovered(NamedTuple):
    place: str
    """The URL, or the absolute path of the repository's top."""
    base: str
    remote: str
    """Where the repository is hosted, if anywhere."""


def is_url(place: str) -> bool:
    """git's own rule: a colon before the first slash."""
    return re.match(r"[^/]+:", place) is not None


def discover(typed: str) -> Discovered:
    """Raises `BadInput` if it is no repository, cannot be reached or has no commit."""
    if is_url(typed) and not os.path.exists(typed):
        return Discovered(typed, _base(typed, ""), typed)
    folder = Path(os.path.expanduser(typed)).resolve()
    if not folder.is_dir():
        raise BadInput(f"--project: there is no folder {folder}.", "Give the path or the URL of a git repository.")
    if not _gitdir(folder):
        above = next(filter(repo_at, folder.parents), None)
        remedy = f"Name the repository's top folder, {above}." if above else "Run `git init` there and commit."
        raise BadInput(f"--project: {folder} is not a git repository.", remedy)
    hosts_default = _git(folder).attempt("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD").out
    preferred = os.fsdecode(hosts_default).strip().removeprefix("refs/remotes/origin/")
    return Discovered(str(folder), _base(str(folder), preferred), remote_of(folder))


def _gitdir(folder: Path) -> Path | None:
    repo = repo_at(folder)
    if repo:
        return repo.gitdir
    return folder if (folder / "HEAD").is_file() and (folder / "objects").is_dir() else None


def _git(folder: Path) -> Git:
    return Git(folder, {"GIT_DIR": str(_gitdir(folder) or folder)})


def remote_of(folder: Path) -> str:
    """The address of a local repository's `origin`, or of its only remote."""
    remotes = remotes_of(folder) or {}
    return next(iter(remotes.values())) if len(remotes) == 1 else remotes.get("origin", "")


def _base(place: str, preferred: str) -> str:
    """A host's default branch. In a checkout, the branch that happens to be checked out comes last."""
    deadline = time.monotonic() + _ANSWER_SECONDS
    done = Git(Path("/")).attempt(
        *("ls-remote", "--symref", "--", place, "HEAD", "refs/heads/*"),
        watch=lambda pid, said: "it does not answer" if time.monotonic() > deadline else "",
    )
    if done.code:
        said = " ".join(done.errors.split())[:400].rstrip(".")
        raise BadInput(
            f"--project: {place} cannot be reached: {said}.", f"Make `git ls-remote {place}` work without a prompt."
        )
    listing = os.fsdecode(done.out)
    if re.search(r"(?m)^\w{64}\t", listing):
        raise uses_sha256(place)
    branches = re.findall(r"(?m)^\w+\trefs/heads/(.+)$", listing)
    head = re.findall(r"(?m)^ref: refs/heads/(.+)\tHEAD$", listing)
    is_checkout = os.path.isabs(place) and repo_at(Path(place))
    order = [preferred, *_USUAL_BASES, *head] if is_checkout else [*head, *_USUAL_BASES]
    for name in (*order, *branches):
        if name in branches:
            return str(name)
    raise BadInput(f"--project: {place} has no branch with a commit.", "Commit something there first.")
