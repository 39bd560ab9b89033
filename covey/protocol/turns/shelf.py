"""Checked work and plans that are committed but have not landed: they await approval, or a run that continues."""

import json
from typing import TypeVar

import msgspec

from covey.errors import BadFile
from covey.protocol.layout import LEDGER, inside
from covey.protocol.snapshot import PLAIN, Draft, Edit, Snapshot, TreeEntry
from covey.protocol.tasks.task import APPROVAL, State, Task
from covey.protocol.turns.outcome import Effects

T = TypeVar("T")

_SHELF = f"{LEDGER}/shelf"


def load(snapshot: Snapshot, task: str) -> tuple[Edit, ...]:
    return parse_list(task, snapshot.read(list_path(task)))


def list_path(task: str) -> str:
    return f"{_SHELF}/{task}/edits.json"


def parse_list(task: str, data: bytes | None) -> tuple[Edit, ...]:
    """The work that one version of the task's list names."""
    return _parse(list_path(task), data, tuple[Edit, ...]) or ()


def taken_off(snapshot: Snapshot, commit: list[Edit]) -> dict[str, set[str]]:
    """The paths of the work that a commit's edits take off the shelf, by task."""
    found = {}
    for path, before, after in commit:
        folder, _, name = path.rpartition("/")
        if inside(path, _SHELF) and name == "edits.json" and before and not after:
            work = _parse(path, snapshot.blob(before.oid), tuple[Edit, ...]) or ()
            found[folder.removeprefix(f"{_SHELF}/")] = {edit.path for edit in work}
    return found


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


def proposal(snapshot: Snapshot, task: str, turn: str, shape: type[T]) -> T | None:
    """What the turn asks the author to approve, if that is no change to files."""
    return _read(snapshot, f"{_SHELF}/{task}/proposal-{turn}.json", shape)


def store_proposal(draft: Draft, task: str, turn: str, proposed: msgspec.Struct) -> None:
    draft.write(f"{_SHELF}/{task}/proposal-{turn}.json", msgspec.json.encode(proposed) + b"\n")


def _read(snapshot: Snapshot, path: str, shape: type[T]) -> T | None:
    return _parse(path, snapshot.read(path), shape)


def _parse(path: str, data: bytes | None, shape: type[T]) -> T | None:
    try:
        return msgspec.convert(json.loads(data), shape) if data else None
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
    draft.write(list_path(task), json.dumps(edits).encode() + b"\n" if edits else None)
