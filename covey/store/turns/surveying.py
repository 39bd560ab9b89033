"""Finding what may differ from a private tree's manifest, without Python looking at every file of a large tree.

A folder's own status shows new and deleted files. A file that was written in place shows only in its own status, which
git compares with its index on several cores. The manifest then judges the files of the folders that either points to.
"""

import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from covey.store.git import ignoring
from covey.store.git.command import Git
from covey.store.turns.installed import is_reached_directly
from covey.store.turns.manifest import Manifest
from covey.store.turns.scanning import Scan, parent_of

FEW_FILES = 500
"""Looking at so many is quicker than starting git."""
_SECOND = 10**9
_LAST_SURVEY_SECONDS = 2
"""It serves only a turn that follows at once. Later, a person may have opened the tree."""

Ignored = Callable[[], frozenset[bytes]]


def survey(git: Git, manifest: Manifest, ignored: Ignored | None) -> Scan:
    """`git` has the tree and its index. What `ignored` names is skipped. It is asked only if git lacks a file."""
    is_large = sum(folder.count for folder in manifest.folders.values()) > FEW_FILES
    found = Scan(git.folder, manifest.ignored)
    known = {path: folder.status for path, folder in manifest.folders.items()}
    found.revisit(known, _hidden_from_git(manifest) if is_large else known)
    has_untracked = found.skipped or found.unvisited or any(manifest.file(path) is None for path in found.files)
    with ThreadPoolExecutor(1) as pool:
        written = pool.submit(_written_in, git, manifest) if is_large else None
        found.skip(ignored() if ignored and has_untracked else frozenset())
        if written:
            found.look_into(written.result())
    found.finish()
    return found


def ignored_in(git: Git, manifest: Manifest) -> frozenset[bytes]:
    """The topmost files and folders that git ignores in the tree, and in its submodules."""
    filled = manifest.submodules.keys() - manifest.missing.keys()
    return ignoring.topmost(git).union(*(_ignored_in_submodule(git, manifest, path) for path in filled))


def _ignored_in_submodule(git: Git, manifest: Manifest, submodule: bytes) -> set[bytes]:
    """A role can write the submodule's own `.git`. So git gets no index, and the manifest says what is tracked."""
    name = os.fsdecode(submodule)
    folder = git.folder / name
    if not is_reached_directly(git.folder, f"{name}/.git") or not os.access(f"{folder}/", os.R_OK | os.X_OK):
        return set()
    no_index = f"{git.env['GIT_INDEX_FILE']}-none"
    there = Git(folder, git.env | {"GIT_WORK_TREE": str(folder), "GIT_INDEX_FILE": no_index})
    paths = (submodule + b"/" + path for path in ignoring.topmost(there))
    return {path for path in paths if path not in manifest.folders and manifest.file(path) is None}


def _hidden_from_git(manifest: Manifest) -> set[bytes]:
    """The folders in which git could miss a change. It compares whole seconds, and has no submodule's files."""
    second = manifest.taken - manifest.taken % _SECOND
    submodules = tuple(path + b"/" for path in manifest.submodules)
    recent = {path for path, folder in manifest.folders.items() if folder.newest >= second}
    return recent | {path for path in manifest.folders if submodules and (path + b"/").startswith(submodules)}


def _written_in(git: Git, manifest: Manifest) -> set[bytes]:
    """The folders with a file whose status is not the index's. All of them, if git's answer is unclear."""
    if manifest.last_survey and 0 <= time.time() - manifest.last_survey.at < _LAST_SURVEY_SECONDS:
        return set(manifest.last_survey.folders)
    done = git.attempt("diff-files", "--name-only", "-z", "--no-renames", "--ignore-submodules=all")
    folders = {parent_of(path) for path in done.out.split(b"\0")[:-1]}
    return folders if not (done.code or done.errors) and folders <= manifest.folders.keys() else set(manifest.folders)
