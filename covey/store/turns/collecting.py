"""Turning the files that a role changed in a private work tree into git's entries."""

import os
import stat
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

from covey.protocol.snapshot import FOLDER, Edit, TreeEntry
from covey.protocol.team.permissions import is_plain
from covey.store.git import ignoring, worktree
from covey.store.git.command import Git, GitFailed, is_disk_full, joined, met_a_prune
from covey.store.git.objects import GITLINK
from covey.store.repo_paths import lstat
from covey.store.turns import filters, moves
from covey.store.turns.manifest import Manifest
from covey.store.turns.scanning import FileStatus, Scan, overlap
from covey.store.turns.submodules import Submodule, as_recorded
from covey.store.turns.surveying import ignored_in, survey

FILES_PER_TURN = 2
"""A turn may add this many times the size limit of one file, because the checks load all of it into memory."""
_MOST_NAMED = 10
_MOST_ARGUMENTS = 500

Shown = Callable[[str], TreeEntry | None]
"""The entry that a path was laid out from."""


@dataclass
class Collected:
    edits: list[Edit] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    """New files that git ignores. A folder with many is named once, with a slash."""
    ignored_earlier: list[str] = field(default_factory=list)
    """The ignored files and folders that were there when the tree was laid out, and still are."""
    refused: dict[str, str] = field(default_factory=dict)
    """Changed paths that cannot be committed, each with the reason and what to do."""
    too_large: dict[str, int] = field(default_factory=dict)
    """Files over the limit, alone or together, with their sizes. They are unread."""
    unconverted: list[str] = field(default_factory=list)
    """Refused files that git could not convert as their attributes say."""
    looked_into: list[bytes] = field(default_factory=list)
    """Nothing had changed in the tree's other folders."""

    @property
    def unfit_for_git(self) -> set[str]:
        """The files that must not go on a ref of kept work either: a retry would commit them as they are."""
        return {*self.too_large, *self.unconverted}


def collect(
    git: Git, manifest: Manifest, shown: Shown, switched_off: Mapping[str, str], only: Collection[str] | None = None
) -> tuple[dict[str, TreeEntry | None], Collected]:
    """The entries of the changed paths, and what is left out of them. `git` has the tree and its index."""
    root = git.folder
    left = Collected()
    found = survey(git, manifest, partial(ignored_in, git, manifest) if manifest.keeps_ignored else None)
    left.looked_into = list(found.listed)
    files = found.files
    changed = [os.fsdecode(path) for path in manifest.changes(found)]
    if only is not None:
        changed = [path for path in changed if path in only]
    submodules = [os.fsdecode(path) for path in manifest.submodules]
    removed = [os.fsdecode(path) for path in manifest.submodules if path not in found.folders]
    repositories = {path.partition("/.git/")[0] for path in changed if "/.git/" in path}
    changed = [path for path in changed if ".git" not in path.split("/") and not _within(path, removed)]
    changed = _without_fetched(git, manifest, changed)
    new = [path for path in changed if manifest.file(os.fsencode(path)) is None]
    ignored = ignoring.ignored(git, root, [*new, *repositories])
    left.ignored = [path for path in new if path in ignored]
    left.ignored += _newly_ignored(root, manifest, found)
    left.ignored_earlier = sorted(map(os.fsdecode, found.skipped & manifest.ignored))
    changed = [path for path in changed if path not in ignored]
    moved = _moved(git, manifest, found, changed, shown)
    left.too_large = oversized(_sizes(manifest, files, changed, moved), manifest.size_limit)
    wanted = []
    for path in changed:
        if path in left.too_large:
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
            if name in switched_off and os.fsencode(path) in files:
                left.refused[path] = (
                    f"its git filter `{name}` runs `{switched_off[name]}`, which a role may write, so covey does not "
                    "run it. Ask the author to move that file to `scripts/`, or to take it out of every `writes`."
                )
    allowed = [path for path in wanted if path not in left.refused]
    staging = _with_empty_index(git)
    entries = dict.fromkeys(removed) | {path: shown(moved[path]) for path in allowed if path in moved}
    entries |= _store(staging, files, [path for path in allowed if path not in moved], shown, left.refused)
    left.unconverted = [path for path in wanted if path in left.refused]
    for folder in sorted(repositories - ignored):
        is_new = os.fsencode(folder) not in manifest.folders
        if is_new and folder not in submodules and not _within(folder, submodules):
            _add_repository(staging, folder, entries)
    return entries, left


def _newly_ignored(root: Path, manifest: Manifest, found: Scan) -> list[str]:
    """The ignored files that were written since the tree was laid out. No large folder is searched for them."""

    def is_new(path: str) -> bool:
        seen = lstat(root / path)
        return seen is not None and seen.st_ctime_ns >= manifest.taken

    own = (name for name in found.skipped if not any(overlap(name, folder) for folder in manifest.lent))
    named = []
    for path in filter(is_new, sorted(map(os.fsdecode, own))):
        if (root / path).is_symlink() or not (root / path).is_dir():
            named.append(path)
            continue
        inside = (os.path.join(folder, file) for folder, _, files in os.walk(root / path) for file in files)
        some = sorted(os.path.relpath(file, root) for file in islice(inside, _MOST_NAMED + 1))
        named += filter(is_new, some) if len(some) <= _MOST_NAMED else [f"{path}/"]
    return named


def _moved(git: Git, manifest: Manifest, found: Scan, changed: Sequence[str], shown: Shown) -> dict[str, str]:
    """A submodule's files have no entry, so one that is moved out of it is a new file."""
    return {path: source for path, source in moves.sources(git, manifest, found, changed).items() if shown(source)}


def _with_empty_index(git: Git) -> Git:
    """Storing files in it costs the same in a tree of any size, and each is stored afresh."""
    index = f"{git.env['GIT_INDEX_FILE']}-collected"
    for stale in (index, f"{index}.lock"):
        Path(stale).unlink(missing_ok=True)
    return git.using(GIT_INDEX_FILE=index)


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


def _sizes(
    manifest: Manifest, files: Mapping[bytes, FileStatus], changed: Sequence[str], moved: Mapping[str, str]
) -> dict[str, tuple[int, int]]:
    """Before and after. A move adds nothing, and makes no room for other files."""
    sizes = {}
    sources = set(moved.values())
    for path in changed:
        recorded = None if path in sources else manifest.file(os.fsencode(path))
        status = None if path in moved else files.get(os.fsencode(path))
        sizes[path] = (recorded.status.size if recorded else 0, status.size if status else 0)
    return sizes


def oversized(sizes: Mapping[str, tuple[int, int]], limit: int) -> dict[str, int]:
    """The files that may not be committed, with their sizes. `sizes` has each changed file's before and after.

    A file that was over the limit already may be edited, and grow by as much as a new one may hold. If the others add
    too much together, those that grew most are left out.
    """
    over = {path: now for path, (was, now) in sizes.items() if now > limit + (was if was > limit else 0)}
    growth = {path: now - was for path, (was, now) in sizes.items() if path not in over}
    excess = sum(growth.values()) - FILES_PER_TURN * limit
    for path in sorted(growth, key=growth.__getitem__, reverse=True):
        if excess <= 0:
            break
        _, over[path] = sizes[path]
        excess -= growth[path]
    return over


def _store(
    git: Git, files: Mapping[bytes, FileStatus], paths: Sequence[str], shown: Shown, refused: dict[str, str]
) -> dict[str, TreeEntry | None]:
    """A file that git cannot take is added to `refused`. A store that cannot be written is an error."""
    entries: dict[str, TreeEntry | None] = {}
    present = []
    for path in paths:
        status = files.get(os.fsencode(path))
        if status and (stat.S_ISREG(status.mode) or stat.S_ISLNK(status.mode)):
            present.append(path)
            _make_readable(git.folder / path, status.mode)
        else:
            entries[path] = None
    if not present:
        return entries
    for start in range(0, len(present), _MOST_ARGUMENTS):
        batch = present[start : start + _MOST_ARGUMENTS]
        if _add(git, batch, _earlier_versions(batch, shown)):
            for path in batch:
                problem = _add(git, [path], _earlier_versions([path], shown))
                if problem:
                    refused[path] = f"git cannot take this file: {problem}"
    staged = worktree.staged(git, present)
    return entries | {path: staged.get(path) for path in present if path not in refused}


def _make_readable(file: Path, mode: int) -> None:
    if not mode & stat.S_IRUSR:
        file.chmod(mode | stat.S_IRUSR)


def _earlier_versions(paths: Sequence[str], shown: Shown) -> list[str]:
    """Options that put them into the index first, since git keeps the line endings that it finds there."""
    options = []
    for path in paths:
        entry = shown(path)
        if entry and entry.mode not in (FOLDER, GITLINK):
            options += ["--cacheinfo", f"{entry.mode},{entry.oid},{path}"]
    return options


def _add(git: Git, paths: Sequence[str], options: Sequence[str] = ()) -> str:
    """Returns git's complaint about the files, if it has one."""
    listed = joined(paths)
    command = ("update-index", "--add", "--remove", "--replace", *options, "-z", "--stdin")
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
