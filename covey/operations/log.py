"""Past and running turns."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from covey.engine.turns import run_log
from covey.engine.workspace import Workspace
from covey.errors import BadInput
from covey.protocol.formats.text import fold
from covey.protocol.layout import HISTORY, STATE, inside
from covey.protocol.snapshot import Edit, Snapshot
from covey.protocol.tasks import backlog
from covey.protocol.tasks.task import Task
from covey.protocol.turns import shelf
from covey.protocol.turns.turn import Result, Turn
from covey.store.git import diffs, history
from covey.store.turns import kept


class Detail(NamedTuple):
    turn: Turn
    commit: str
    diff: str
    landed: bool
    """False if the diff is work that was kept aside or awaits approval."""


def turns(workspace: Workspace, *, role: str = "", task: str = "", limit: int = 20) -> list[Turn]:
    """The newest first."""
    with workspace.look() as snapshot:
        name = fold(snapshot.team.role(role).name) if role else None
        key = f"task:{backlog.lookup(snapshot, task).id}" if task else ""
        return list(snapshot.find(Turn, role=name, key=key, newest=True, limit=limit))


def _lookup(snapshot: Snapshot, id: str) -> Turn:
    """A turn by its id, or a task's last turn by the task's; the latest turn without one."""
    if not id:
        for turn in (*snapshot.find(Turn, state=Result.OPEN), *snapshot.find(Turn, newest=True, limit=1)):
            return turn
        raise BadInput("There has been no turn yet.")
    if not snapshot.starting(Turn, fold(id)) and snapshot.starting(Task, fold(id)):
        task = backlog.lookup(snapshot, id)
        if not task.turn:
            raise BadInput(f"Task {task.id} has had no turn yet.")
        id = task.turn
    return backlog.by_prefix(snapshot, Turn, id, "covey log")


def _without_bookkeeping(edits: list[Edit]) -> list[Edit]:
    return [edit for edit in edits if edit.path != STATE and not any(inside(edit.path, folder) for folder in HISTORY)]


def detail(workspace: Workspace, id: str) -> Detail:
    store = workspace.store
    with workspace.look() as snapshot:
        turn = _lookup(snapshot, id)
        tip = snapshot.commit
        task = snapshot.get(Task, turn.task)
        role = snapshot.team.find(turn.role)
        aside: list[Edit] = list(shelf.load(snapshot, turn.task)) if task and task.turn == turn.id else []
    commits = history.of_turn(store.git, turn.id, turn.base, tip) if turn.ended else []
    edits = [edit for commit in reversed(commits) for edit in history.edits_of(store.git, commit.oid)]
    taken_off = bool(turn.kept and not turn.changed)
    if turn.attached and role and commits and not taken_off:
        from covey.engine.turns.attached.pushed import committed, net

        edits = net([*committed(workspace, turn, role, commits[-1].oid).edits, *edits])
        if aside:  # what awaits approval includes the role's own commits
            aside = net([*_without_bookkeeping(edits), *aside])
            edits = []
    edits = _without_bookkeeping(edits)
    if edits:
        aside = []
    elif not aside:
        aside = kept.load(store.objects, turn.kept)
    diff = diffs.patch(store.objects, edits or aside) if edits or aside else ""
    return Detail(turn, commits[0].oid if commits else "", diff, not aside)


def follow(workspace: Workspace, id: str = "") -> Iterator[str]:
    """A turn's transcript, piece by piece until the turn ends. Only the clone that ran it has one."""
    from covey.engine.dispatch.liveness import has_died, is_ours

    with workspace.look() as snapshot:
        turn = _lookup(snapshot, id)
    path = run_log.path_of(workspace.repo, turn.id)
    position = 0
    if turn.attached or not (path.exists() or (turn.state is Result.OPEN and is_ours(workspace, turn))):
        raise BadInput(f"This clone has no transcript of turn {turn.id}.", f"`covey log {turn.id}` shows its record.")
    while True:
        with workspace.read() as snapshot:
            turn = snapshot.get(Turn, turn.id) or turn
        if path.exists():
            with path.open(encoding="utf-8", errors="replace") as file:
                file.seek(position)
                yield file.read()
                position = file.tell()
        if turn.state is not Result.OPEN or has_died(workspace, turn):
            return
        time.sleep(0.2)
