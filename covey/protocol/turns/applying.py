"""Applying a role's work to the latest commit of the shared branch."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from covey.errors import BadFile
from covey.protocol.record import kind_of
from covey.protocol.snapshot import FOLDER, Draft, Edit, Snapshot
from covey.protocol.tasks import backlog
from covey.protocol.tasks.task import APPROVAL, State, Task

_APPROVAL_FIELDS = ("approval", "state", "wait", "turn")


class Conflict(Exception):
    """Files that some work changes were changed by somebody else meanwhile."""

    def __init__(self, paths: list[str]) -> None:
        super().__init__(", ".join(paths))
        self.paths = paths


def clashes(snapshot: Snapshot, edits: tuple[Edit, ...]) -> list[str]:
    """The paths of the work that somebody else has changed meanwhile."""
    removed = {edit.path for edit in edits if edit.after is None}

    def fits(edit: Edit) -> bool:
        here = snapshot.entry(edit.path)
        if here and here.mode == FOLDER and edit.before and edit.before.mode == FOLDER:
            return here == edit.before
        if here and here.mode == FOLDER:
            return any(path.startswith(edit.path + "/") for path in removed) or edit.after is None
        parents = (edit.path[:at] for at, char in enumerate(edit.path) if char == "/")
        above = (snapshot.entry(parent) for parent in parents if parent not in removed)
        is_below_a_file = any(entry and entry.mode != FOLDER for entry in above)
        return here in (edit.before, edit.after) and not is_below_a_file

    return [edit.path for edit in edits if not fits(edit)]


def land(draft: Draft, edits: tuple[Edit, ...]) -> None:
    """Apply work on the latest commit, or raise `Conflict` before anything is written."""
    paths = clashes(draft, edits)
    if paths:
        raise Conflict(paths)
    guarded = list(_needing_approval(draft, edits))
    for edit in edits:
        draft.place(edit.path, edit.after)
    for task in guarded:
        kept = {name: getattr(task, name) for name in _APPROVAL_FIELDS}
        edited = draft.get(Task, task.id)
        if edited and replace(edited, **kept) != edited:
            backlog.save(draft, edited, "a role's edit cannot stand in for the author's approval", **kept)


def _needing_approval(snapshot: Snapshot, edits: tuple[Edit, ...]) -> Iterator[Task]:
    """The edited tasks that need approval. A role that may edit task files must not approve work that way."""
    for path, before, _ in edits:
        if before and kind_of(path) is Task:
            with suppress(BadFile):
                task = Task.parse(path, snapshot.blob(before.oid) or b"")
                if task.approval or (task.state is State.BLOCKED and task.wait == APPROVAL):
                    yield task
