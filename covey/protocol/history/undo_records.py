"""An undo is recorded as a turn of the author's, so the log shows it and it can be undone like any other."""

from typing import NamedTuple

from covey.protocol import format_version
from covey.protocol.formats.text import listed, new_id
from covey.protocol.layout import AUTHOR
from covey.protocol.settings.projects import WORKSPACE
from covey.protocol.settings.role import Runtime
from covey.protocol.snapshot import FOLDER, Draft, Edit, Snapshot
from covey.protocol.tasks import backlog
from covey.protocol.tasks.task import APPROVAL, State, Task
from covey.protocol.turns import applying, shelf
from covey.protocol.turns.turn import REPORT, Result, Turn

_PROPOSAL = "covey does this when the author approves. If it comes back to you, propose another undo or end the task."


class PlannedUndo(NamedTuple):
    title: str
    edits: tuple[Edit, ...]
    undoes: str = ""
    """The id of the turn or commit that it takes back, unless it puts files back to a moment."""


def undos_of(snapshot: Snapshot, id: str) -> list[Turn]:
    """Also those that were only proposed."""
    return [turn for turn in snapshot.find(Turn, role=AUTHOR) if turn.undoes == id]


def require_unchanged(snapshot: Snapshot, edits: tuple[Edit, ...]) -> None:
    """Raises `Conflict` if a file has changed since the undo was worked out, even if it was changed the same way."""
    entries = {edit.path: snapshot.entry(edit.path) for edit in edits}
    files = {path: entry for path, entry in entries.items() if entry and entry.mode != FOLDER}
    changed = [edit.path for edit in edits if files.get(edit.path) != edit.before]
    if changed:
        raise applying.Conflict(changed)


def commit(draft: Draft, undo: PlannedUndo) -> Turn:
    require_unchanged(draft, undo.edits)
    applying.land(draft, undo.edits)
    _ = draft.team.config  # raises if the undo would break covey.yaml
    turn = _record(draft, undo, Result.DONE)
    draft.describe(AUTHOR, undo.title, role=AUTHOR, turn=turn.id)
    return turn


def propose(draft: Draft, undo: PlannedUndo, parent: Task, role: str) -> Turn:
    """Shelve the undo under a task of its own, so that the rest of the role's work does not wait for the answer."""
    for waiting in draft.find(Task, key=f"wait:{APPROVAL}"):
        turn = draft.get(Turn, waiting.turn)
        if turn and turn.is_undo and shelf.load(draft, waiting.id) == undo.edits:
            return turn
    return put_to_author(draft, undo, parent, role, _PROPOSAL)


def put_to_author(draft: Draft, undo: PlannedUndo, parent: Task, role: str, body: str) -> Turn:
    """A turn of the author's that awaits the author's yes. One without edits stands for a ban on a name."""
    backlog.refuse_overreach(draft, parent, 0)
    format_version.require_newest(draft)  # or an older covey would take it for a role's ordinary work
    fields = {"owner": role, "parent": parent.id, "depth": parent.depth + 1}
    task = backlog.order(draft, role, undo.title, body=body, approval=True, project=WORKSPACE, **fields)
    turn = _record(draft, undo, Result.PROPOSED, task.id, f"{role} proposed this in turn {parent.turn}.")
    shelf.store(draft, task.id, undo.edits)
    task = backlog.move(draft, task, State.IN_PROGRESS, f"turn {turn.id}", turn=turn.id)
    backlog.move(draft, task, State.BLOCKED, undo.title, wait=APPROVAL)
    return turn


def _record(draft: Draft, undo: PlannedUndo, state: Result, task: str = "", remark: str = "") -> Turn:
    order = f"{undo.title}\n\n{remark}".strip()
    files = f"Files: {listed([edit.path for edit in undo.edits], 30)}" if undo.edits else "No file changes."
    turn = Turn(
        id=new_id(),
        role=AUTHOR,
        lane=AUTHOR,  # it is not the last turn of any role's lane
        task=task,
        title=undo.title,
        summary=undo.title,
        state=state,
        runtime=Runtime.COMMAND,
        base=draft.commit,
        ended=draft.now,
        changed=len(undo.edits),
        undoes=undo.undoes,
        body=f"{order}\n{REPORT}{files}\n",
    )
    return draft.put(turn)
