"""The changes that made a file what it is, through its renames."""

import unicodedata
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import groupby, islice
from typing import NamedTuple

from covey.engine.history import turn_work
from covey.engine.workspace import Workspace
from covey.protocol.history.origins import Origin
from covey.protocol.snapshot import FOLDER, Edit, TreeEntry
from covey.store.git import blobs, diffs, history, turn_commits
from covey.store.git.diffs import Difference, FileEdit
from covey.store.git.objects import Objects
from covey.store.result_cache import ResultCache

_COMMITS_AT_ONCE = 64


class FileChange(NamedTuple):
    """What one turn, or one commit outside a turn, did to a file or to the files of a folder."""

    origin: Origin
    differences: list[Difference]
    """Only their sizes are sure to be filled in, not their text."""

    def size(self, asked: str) -> str:
        """`asked` is the path whose history this is part of."""
        if len(self.differences) > 1:
            return f"{len(self.differences)} files"
        (difference,) = self.differences
        return difference.remarks if difference.edit.path == asked else f"{difference.name}: {difference.remarks}"


class _Step(NamedTuple):
    origin: Origin
    edits: list[FileEdit]


def spelled(workspace: Workspace, tip: str, path: str) -> str | None:
    """The path in the Unicode form that git has it in, or `None` if no commit has had it."""
    objects = workspace.store.objects
    if "\0" in path or any(part in ("", ".", "..") for part in path.split("/")):
        return None
    forms = dict.fromkeys([path, unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path)])
    present = next((form for form in forms if objects.entry(objects.root(tip), form)), None)
    return present or next((form for form in forms if history.changed_at(objects.git, tip, form)), None)


def changes(
    workspace: Workspace, tip: str, path: str, limit: int, wanted: Callable[[Origin], bool] = lambda _: True
) -> list[FileChange]:
    """The newest first."""
    with closing(ResultCache(workspace.repo)) as results:
        by_turn = groupby(_steps(workspace, tip, path, results), key=lambda step: step.origin.id)
        merged = (_merged(list(steps)) for _, steps in by_turn)
        found = list(islice((step for step in merged if step.edits and wanted(step.origin)), limit))
        sizes = _sizes(workspace.store.objects, [edit for step in found for edit in step.edits], results)
    return [FileChange(step.origin, [sizes[edit] for edit in step.edits]) for step in found]


def _sizes(objects: Objects, edits: list[FileEdit], results: ResultCache) -> dict[FileEdit, Difference]:
    """Only those that no earlier request has measured are compared."""
    sizes = {}
    for edit in edits:
        known = results.find(f"size of {edit}", (), tuple[str, int, int])
        if known:
            sizes[edit] = Difference(edit, *known)
    for new in diffs.compare(objects, [edit for edit in edits if edit not in sizes]):
        size = (new.unit, new.added, new.removed)
        results.keep(f"size of {new.edit}", (), size)
        sizes[new.edit] = Difference(new.edit, *size)
    return sizes


def name_at(workspace: Workspace, tip: str, path: str, commit: str) -> str:
    """What the file was called in an earlier commit."""
    objects = workspace.store.objects
    entry = objects.entry(objects.root(tip), path)
    if entry and entry.mode == FOLDER:
        return path
    touching = [found.oid for found in history.commits(objects.git, "--no-merges", tip, f"^{commit}", "--", path)]
    for later, edits in turn_commits.with_edits(objects.git, touching).items():
        if sum(not diffs.is_bookkeeping(edit.path) for edit in edits) < 2:  # a rename changes two paths
            continue
        for edit in _edits(objects, later, path):
            if edit.path == path and edit.old_path != path:
                return name_at(workspace, objects.resolve(f"{later}^") or commit, edit.old_path, commit)
    return path


def _merged(steps: list[_Step]) -> _Step:
    """The commits of one turn, given the newest first, as one change."""
    edits: dict[str, FileEdit] = {}
    for step in reversed(steps):
        for edit in step.edits:
            first = edits.pop(edit.old_path, edit)
            edits[edit.path] = edit._replace(old_path=first.old_path, before=first.before)
    changed = [edit for edit in edits.values() if (edit.path, edit.after) != (edit.old_path, edit.before)]
    return _Step(steps[0].origin, changed)


def _steps(workspace: Workspace, tip: str, path: str, results: ResultCache) -> Iterator[_Step]:
    """`git log --follow` would take a similar file for this one's past, and cannot follow a folder."""
    objects = workspace.store.objects
    for commit in _commits(objects, tip, path):
        edits = results.get(f"edits of {path} in {commit}", (), list[FileEdit], partial(_edits, objects, commit, path))
        edits = _beyond_merging(objects, commit, edits)
        makers = turn_work.makers(workspace, commit, [edit.path for edit in edits])
        for maker in {maker.id: maker for maker in makers}.values():
            yield _Step(maker, [edit for edit, other in zip(edits, makers, strict=True) if other.id == maker.id])
        for edit in edits:
            if edit.path == path and edit.old_path != path:
                yield from _steps(workspace, f"{commit}^", edit.old_path, results)
                return


def _commits(objects: Objects, tip: str, path: str) -> Iterator[str]:
    """Most questions are about the latest few, so git is not made to read all of history at once."""
    skip, most = 0, _COMMITS_AT_ONCE
    while True:
        found = history.commits(objects.git, f"--skip={skip}", f"-{most}", tip, "--", path)
        yield from (commit.oid for commit in found)
        if len(found) < most:
            return
        skip, most = skip + most, most * 4


def _edits(objects: Objects, commit: str, path: str) -> list[FileEdit]:
    def entry(commit: str | None) -> TreeEntry | None:
        return objects.entry(objects.root(commit), path) if commit else None

    before, after = entry(objects.resolve(f"{commit}^")), entry(commit)
    if after and after.mode != FOLDER and not diffs.is_bookkeeping(path):
        renumbered = _renumbered(objects, commit, FileEdit(path, path, before, after))
        if renumbered:
            return [renumbered]
    if before and after and FOLDER not in (before.mode, after.mode):
        return [FileEdit(path, path, before, after)]
    return diffs.within(diffs.paired(objects, of_commit(objects, commit, path)), [path])


def _renumbered(objects: Objects, commit: str, edit: FileEdit) -> FileEdit | None:
    """The edit as a rename, if its text came from another file that lost it. git sees none while both names exist."""
    parent = objects.resolve(f"{commit}^")
    if not parent or objects.resolve(f"{commit}^2"):
        return None
    others = {other.path: other for other in diffs.work_between(objects, parent, commit) if other.path != edit.path}
    new = {edit.path: edit.after}
    if not others or diffs.same_prose(objects, {edit.path: edit.before}, new):
        return None
    path = diffs.same_prose(objects, {path: other.before for path, other in others.items()}, new).get(edit.path)
    if path is None or diffs.same_prose(objects, {path: others[path].before}, {path: others[path].after}):
        return None
    return edit._replace(old_path=path, before=others[path].before)


def _beyond_merging(objects: Objects, commit: str, edits: list[FileEdit]) -> list[FileEdit]:
    """What a merge brings in has its own commits. Only what its maker changed besides is the merge's."""
    other = objects.resolve(f"{commit}^2")
    if other is None:
        return edits
    fork = objects.git.attempt("merge-base", f"{commit}^", other).out.decode().strip()
    own = []
    for edit in edits:
        theirs = objects.entry(objects.root(other), edit.path)
        base = objects.entry(objects.root(fork), edit.old_path) if fork else None
        if edit.after == theirs:
            continue
        if base and edit.before and theirs and not blobs.any_binary(objects, (base, edit.before, theirs)):
            old, ours, new = objects.read_all([base.oid, edit.before.oid, theirs.oid])
            merged, is_clean = objects.merge(old, ours, new)
            if is_clean:
                edit = edit._replace(before=edit.before._replace(oid=objects.write("blob", merged)))
        own.append(edit)
    return own


def of_commit(objects: Objects, commit: str, path: str = "") -> list[Edit]:
    """A commit's edits; for a merge, what it brought in. Bookkeeping is left out, unless `path` lies there."""
    parent = objects.resolve(f"{commit}^")
    edits = objects.diff(parent, commit) if parent else history.edits_of(objects.git, commit)
    return [edit for edit in edits if diffs.is_bookkeeping(edit.path) == diffs.is_bookkeeping(path)]
