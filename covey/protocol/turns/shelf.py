"""Checked work and plans that are committed but have not landed: they await approval, or a run that continues."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from covey.errors import BadFile
from covey.protocol.layout import LEDGER
from covey.protocol.record import kind_of
from covey.protocol.snapshot import FOLDER, PLAIN, Draft, Edit, Snapshot, TreeEntry
from covey.protocol.tasks import backlog
from covey.protocol.tasks.task import APPROVAL, State, Task
from covey.protocol.turns.outcome import Effects

T = TypeVar("T")

_SHELF = f"{LEDGER}/shelf"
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
        blocked = any(p not in removed and (e := snapshot.entry(p)) and e.mode != FOLDER for p in parents)
        return here in (edit.before, edit.after) and not blocked

    return [edit.path for edit in edits if not fits(edit)]


def land(draft: Draft, edits: tuple[Edit, ...]) -> None:
    """Apply work on the latest head, or raise `Conflict` before anything is written."""
    if paths := clashes(draft, edits):
        raise Conflict(paths)
    guarded = list(_needing_approval(draft, edits))
    for edit in edits:
        draft.place(edit.path, edit.after)
    for task in guarded:
        kept = {name: getattr(task, name) for name in _APPROVAL_FIELDS}
        if (edited := draft.get(Task, task.id)) and replace(edited, **kept) != edited:
            backlog.save(draft, edited, "a role's edit cannot stand in for the author's approval", **kept)


def _needing_approval(snapshot: Snapshot, edits: tuple[Edit, ...]) -> Iterator[Task]:
    """A role may be allowed to edit task files."""
    for path, before, _ in edits:
        if before and kind_of(path) is Task:
            with suppress(BadFile):
                task = Task.parse(path, snapshot.blob(before.oid) or b"")
                if task.approval or (task.state is State.BLOCKED and task.wait == APPROVAL):
                    yield task


def load(snapshot: Snapshot, task: str) -> tuple[Edit, ...]:
    return _read(snapshot, f"{_SHELF}/{task}/edits.json", tuple[Edit, ...]) or ()


def is_approved(snapshot: Snapshot, task: Task) -> bool:
    """Whether the author has approved the task's latest proposal, and only its checks have yet to run again."""
    is_waiting = task.state is State.BLOCKED and task.wait == APPROVAL
    return is_waiting and snapshot.read(f"{_SHELF}/{task.id}/approved") == f"{task.turn}\n".encode()


def approved(snapshot: Snapshot) -> list[Task]:
    return [task for task in snapshot.find(Task, key=f"wait:{APPROVAL}") if is_approved(snapshot, task)]


def mark_approved(draft: Draft, task: Task) -> None:
    draft.write(f"{_SHELF}/{task.id}/approved", f"{task.turn}\n".encode())


def forget_approval(draft: Draft, task: str) -> None:
    if draft.entry(f"{_SHELF}/{task}/approved"):
        draft.write(f"{_SHELF}/{task}/approved", None)


def plans(snapshot: Snapshot, task: str) -> Effects:
    """What the task's unfinished runs asked for."""
    return _read(snapshot, f"{_SHELF}/{task}/plans.json", Effects) or Effects()


def store_plans(draft: Draft, task: str, effects: Effects) -> None:
    draft.write(f"{_SHELF}/{task}/plans.json", None if effects == Effects() else msgspec.json.encode(effects) + b"\n")


def _read(snapshot: Snapshot, path: str, shape: type[T]) -> T | None:
    try:
        return msgspec.convert(json.loads(data), shape) if (data := snapshot.read(path)) else None
    except (ValueError, msgspec.ValidationError):
        raise BadFile(path, 1, "covey's list of shelved work is damaged.", "Restore it from git's history.") from None


def store(draft: Draft, task: str, edits: tuple[Edit, ...]) -> None:
    """Replace the task's shelved work. Its files are stored by object id, so that every clone has them."""
    forget_approval(draft, task)
    for old in load(draft, task):
        if old.after:
            draft.place(f"{_SHELF}/{task}/{old.after.oid}", None)
    for edit in edits:
        if edit.after:
            draft.place(f"{_SHELF}/{task}/{edit.after.oid}", TreeEntry(PLAIN, edit.after.oid))
    draft.write(f"{_SHELF}/{task}/edits.json", json.dumps(edits).encode() + b"\n" if edits else None)
