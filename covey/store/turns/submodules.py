"""Showing submodules in a private work tree, from the author's clones of them. Nothing is fetched."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from covey.protocol.team.permissions import is_plain
from covey.store.git import worktree
from covey.store.git.command import Git, names
from covey.store.git.objects import GITLINK
from covey.store.repo_paths import RepoPaths, repo_at
from covey.store.turns import filters, role_git


class Submodule(NamedTuple):
    path: str
    commit: str


def _git(repo: RepoPaths, folder: Path) -> Git:
    return Git(folder, {"GIT_DIR": str(repo.gitdir), "GIT_WORK_TREE": str(folder)})


def _find(parent: RepoPaths, listing: Path, submodule: Submodule) -> RepoPaths | None:
    """The repository that has the commit. `listing` is the `.gitmodules` that gives the submodule's name."""
    checkout = parent.root / submodule.path
    places = [repo_at(checkout)]
    # It stays under `modules/` while the author is on a branch without it.
    asked = ("config", "-z", "--file", str(listing), "--get-regexp", r"^submodule\..*\.path$")
    for row in names(_git(parent, listing.parent).attempt(*asked).out):
        key, _, path = row.partition("\n")
        name = key.removeprefix("submodule.").removesuffix(".path")
        if path == submodule.path and is_plain(name):
            gitdirs = (gitdir / "modules" / name for gitdir in (parent.gitdir, parent.common))
            places += [RepoPaths(checkout, gitdir, gitdir) for gitdir in gitdirs if gitdir.is_dir()]
    for repo in filter(None, places):
        if _git(repo, listing.parent).attempt("cat-file", "-e", f"{submodule.commit}^{{commit}}").code == 0:
            return repo
    return None


def lay_out(parent: RepoPaths, tree: Path, submodule: Submodule, settings: dict[str, str], filter_folder: Path) -> bool:
    """Fill its empty folder in `tree`, with the submodules in it. Returns whether this machine has the commit."""
    repo = _find(parent, tree / ".gitmodules", submodule)
    if repo is None:
        return False
    folder = tree / submodule.path
    # With a `.git` it counts as initialised, so a role's `git submodule update --init` has nothing to do.
    role_git.make(folder / ".git", repo.common, submodule.commit)
    git = _git(repo, folder).using(GIT_INDEX_FILE=str(folder / ".git/index"))
    found = filters.read(git, filter_folder, repo.root, committed=lambda path: None, writable=lambda path: True)
    git = git.using(**filters.variables(settings | found.settings, git))
    git.run("read-tree", "--reset", "-u", submodule.commit)
    for row in names(git.run("ls-files", "-s", "-z")):
        head, _, path = row.partition("\t")
        mode, oid, _ = head.split(" ")
        if mode == GITLINK:
            lay_out(repo, folder, Submodule(path, oid), settings, filter_folder)
    return True


def as_recorded(git: Git, submodule: Submodule, paths: Sequence[str]) -> set[str]:
    """Those of `paths` that are as the commit has them, in a submodule that a role fetched into `git`'s work tree.

    Only the objects of the role's clone are read, never its settings.
    """
    clone = repo_at(git.folder / submodule.path)
    if clone is None:
        return set()
    borrowing = git.using(GIT_ALTERNATE_OBJECT_DIRECTORIES=str(clone.common / "objects"))
    recorded = {}
    nested = []
    for row in names(borrowing.attempt("ls-tree", "-r", "-z", submodule.commit).out):
        head, _, name = row.partition("\t")
        mode, _, oid = head.split(" ")
        recorded[f"{submodule.path}/{name}"] = oid
        if mode == GITLINK:
            nested.append(Submodule(f"{submodule.path}/{name}", oid))
    files = worktree.hashed(git, (path for path in paths if path in recorded))
    same = {path for path, entry in files.items() if entry and entry.oid == recorded[path]}
    return same.union(*(as_recorded(git, inner, paths) for inner in nested))
