"""Turning the files that a role changed in a private work tree into git's entries."""

import os
import stat
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from covey.protocol.snapshot import Edit, TreeEntry
from covey.protocol.team.permissions import is_plain
from covey.store.git import ignoring, worktree
from covey.store.git.command import Git, GitFailed, is_disk_full, joined, met_a_prune
from covey.store.turns import filters
from covey.store.turns.manifest import Manifest, Scan, scan, scan_unignored
from covey.store.turns.submodules import Submodule, as_recorded

FILES_PER_TURN = 2
"""A turn may add this many times the size limit of one file, because the checks load all of it into memory."""


@dataclass
class Collected:
    edits: list[Edit] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    """New files that git ignores. A tree that keeps those names a whole folder once, with a slash."""
    refused: dict[str, str] = field(default_factory=dict)
    """Changed paths that cannot be committed, each with the reason and what to do."""
    too_large: dict[str, int] = field(default_factory=dict)
    """Files over the limit, alone or together, with their sizes. They are unread, and may be among the ignored."""
    unconverted: list[str] = field(default_factory=list)
    """Refused files that git could not convert as their attributes say."""

    @property
    def unfit_for_git(self) -> set[str]:
        """The files that must not go on a ref of kept work either: a retry would commit them as they are."""
        return {*self.too_large, *self.unconverted}


def collect(
    git: Git, manifest: Manifest, switched_off: Mapping[str, str], only: Collection[str] | None = None
) -> tuple[dict[str, TreeEntry | None], Collected]:
    """The entries of the changed paths, and what is left out of them. `git` has an index that may be written."""
    root = git.folder
    left = Collected()
    if manifest.keeps_ignored:
        found = scan_unignored(root, manifest.ignored, lambda: ignoring.topmost(git))
    else:
        found = scan(root)
    changed = [os.fsdecode(path) for path in manifest.changes(root, found)]
    if only is not None:
        changed = [path for path in changed if path in only]
    submodules = [os.fsdecode(path) for path in manifest.submodules]
    removed = [os.fsdecode(path) for path in manifest.submodules if path not in found.folders]
    repositories = {path.partition("/.git/")[0] for path in changed if "/.git/" in path}
    changed = [path for path in changed if ".git" not in path.split("/") and not _within(path, removed)]
    changed = _without_fetched(git, manifest, changed)
    new = [path for path in changed if os.fsencode(path) not in manifest.files]
    ignored = ignoring.ignored(git, root, [*new, *repositories])
    left.ignored = [path for path in new if path in ignored]
    for path in sorted(map(os.fsdecode, found.skipped - manifest.ignored)):
        left.ignored.append(f"{path}/" if (root / path).is_dir() else path)
    sizes = {path: _sizes(manifest, found, os.fsencode(path)) for path in changed}
    left.too_large = oversized(sizes, manifest.size_limit, uncounted=ignored)
    wanted = []
    for path in changed:
        if path in ignored or path in left.too_large:
            continue
        submodule = _within(path, submodules)
        if submodule:
            left.refused[path] = f"it is in the submodule `{submodule}`, which a role may only read. Undo the change."
        elif not is_plain(path):
            left.refused[path] = "git does not take a file of this name. Rename it."
        else:
            wanted.append(path)
    if switched_off and wanted:
        for path, name in filters.of_paths(git, wanted).items():
            if name in switched_off and os.fsencode(path) in found.files:
                left.refused[path] = (
                    f"its git filter `{name}` runs `{switched_off[name]}`, which a role may write, so covey does not "
                    "run it. Ask the author to move that file to `scripts/`, or to take it out of every `writes`."
                )
    entries = dict.fromkeys(removed) | _store(git, found, [p for p in wanted if p not in left.refused], left.refused)
    left.unconverted = [path for path in wanted if path in left.refused]
    for folder in sorted(repositories - ignored):
        is_new = not any(path.startswith(os.fsencode(f"{folder}/")) for path in manifest.files)
        if is_new and folder not in submodules and not _within(folder, submodules):
            _add_repository(git, folder, entries)
    return entries, left


def _without_fetched(git: Git, manifest: Manifest, changed: list[str]) -> list[str]:
    """A role may fetch a submodule that the author has not. The files of its commit are no write."""
    for path, commit in manifest.missing.items():
        folder = os.fsdecode(path)
        inside = [file for file in changed if _within(file, [folder])]
        if inside:
            fetched = as_recorded(git, Submodule(folder, commit), inside)
            changed = [file for file in changed if file not in fetched]
    return changed


def _within(path: str, folders: Sequence[str]) -> str:
    return next((folder for folder in folders if path.startswith(f"{folder}/")), "")


def _sizes(manifest: Manifest, found: Scan, path: bytes) -> tuple[int, int]:
    recorded = manifest.files.get(path)
    status = found.files.get(path)
    return recorded.status.size if recorded else 0, status.size if status else 0


def oversized(sizes: Mapping[str, tuple[int, int]], limit: int, uncounted: Collection[str] = ()) -> dict[str, int]:
    """The files that may not be committed, with their sizes. `sizes` has each changed file's before and after.

    A file that was over the limit already may be edited, and grow by as much as a new one may hold. If the others add
    too much together, those that grew most are left out.
    """
    over = {path: now for path, (was, now) in sizes.items() if now > limit + (was if was > limit else 0)}
    growth = {path: now - was for path, (was, now) in sizes.items() if path not in over and path not in uncounted}
    excess = sum(growth.values()) - FILES_PER_TURN * limit
    for path in sorted(growth, key=growth.__getitem__, reverse=True):
        if excess <= 0:
            break
        _, over[path] = sizes[path]
        excess -= growth[path]
    return over


def _store(git: Git, found: Scan, paths: Sequence[str], refused: dict[str, str]) -> dict[str, TreeEntry | None]:
    """A file that git cannot take is added to `refused`. A store that cannot be written is an error."""
    entries: dict[str, TreeEntry | None] = {}
    present = []
    for path in paths:
        status = found.files.get(os.fsencode(path))
        if status and (stat.S_ISREG(status.mode) or stat.S_ISLNK(status.mode)):
            present.append(path)
            _make_readable(git.folder / path, status.mode)
        else:
            entries[path] = None
    if not present:
        return entries
    if _add(git, present):
        for path in present:
            problem = _add(git, [path])
            if problem:
                refused[path] = f"git cannot take this file: {problem}"
    staged = worktree.staged(git, present)
    return entries | {path: staged.get(path) for path in present if path not in refused}


def _make_readable(file: Path, mode: int) -> None:
    if not mode & stat.S_IRUSR:
        file.chmod(mode | stat.S_IRUSR)


def _add(git: Git, paths: Sequence[str]) -> str:
    """Returns git's complaint about the files, if it has one."""
    listed = joined(paths)
    command = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
    done = git.attempt(*command, stdin=listed)
    if done.code and met_a_prune(done.errors):
        done = git.attempt(*command, stdin=listed)
    if not done.code:
        return ""
    failure = GitFailed("update-index", done.errors)
    if is_disk_full(failure) or any(sign in done.errors for sign in ("failed to insert into database", ".lock")):
        raise failure
    return " ".join(done.errors.split())


def _add_repository(git: Git, folder: str, entries: dict[str, TreeEntry | None]) -> None:
    """To git, a new folder with commits of its own is a submodule. With none, its files count like any others."""
    inside = joined(path for path in entries if path.startswith(f"{folder}/"))
    git.run("update-index", "--force-remove", "-z", "--stdin", stdin=inside)
    if not _add(git, [folder]):
        entries[folder] = worktree.staged(git, [folder]).get(folder)
