"""Past and running turns, and the history of a file."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from covey.engine.history import file_history, turn_work
from covey.engine.history.file_history import FileChange
from covey.engine.turns import run_log
from covey.engine.workspace import Workspace
from covey.errors import BadInput
from covey.operations import project_names, replies
from covey.protocol.formats.text import fold, one_line, suggest
from covey.protocol.history.origins import Origin
from covey.protocol.layout import AUTHOR, HISTORY, STATE, inside
from covey.protocol.snapshot import Edit, Snapshot
from covey.protocol.tasks import backlog
from covey.protocol.tasks.task import Task
from covey.protocol.turns import shelf
from covey.protocol.turns.turn import Result, Turn
from covey.store.git import diffs, history
from covey.store.git.diffs import Difference
from covey.store.git.objects import Objects
from covey.store.turns import kept


class Detail(NamedTuple):
    turn: Turn
    commit: str
    diff: str
    landed: bool
    """False if the diff is work that was kept aside or awaits approval."""
    differences: list[Difference]
    """The same changes as `diff`, with prose by word."""
    exchange: replies.Exchange | None = None
    """What the turn wrote for its ticket."""


class WorkOfTurn(NamedTuple):
    objects: Objects
    """The workspace's, or those of the turn's project."""
    edits: list[Edit]
    commit: str
    landed: bool


class CommitDetail(NamedTuple):
    """A commit outside any turn, such as the author's own."""

    origin: Origin
    diff: str
    differences: list[Difference]


class FileLog(NamedTuple):
    path: str
    changes: list[FileChange]
    """The newest first."""
    has_more: bool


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
    turn = named(workspace, id)
    objects, edits, commit, landed = work_of(workspace, turn)
    diff = diffs.patch(objects, edits) if edits else ""
    differences = diffs.compare(objects, diffs.paired(objects, edits))
    return Detail(turn, commit, diff, landed, differences, exchange_of(workspace, turn))


def named(workspace: Workspace, id: str) -> Turn:
    with workspace.look() as snapshot:
        return _lookup(snapshot, id)


def exchange_of(workspace: Workspace, turn: Turn) -> replies.Exchange | None:
    with workspace.read() as snapshot:
        messages = replies.of_turn(snapshot, turn) if workspace.actor.is_author and not turn.change else []
    return replies.exchange(workspace, messages) if messages else None


def work_of(workspace: Workspace, turn: Turn) -> WorkOfTurn:
    if turn.change:
        from covey.engine.projects import turn_diffs

        found = turn_diffs.of_turn(workspace, turn)
        return WorkOfTurn(found.objects, found.edits, turn.commit, found.has_landed)
    store = workspace.store
    with workspace.read() as snapshot:
        tip = snapshot.commit
        task = snapshot.get(Task, turn.task)
        role = snapshot.team.find(turn.role)
        aside: list[Edit] = list(shelf.load(snapshot, turn.task)) if task and task.turn == turn.id else []
    commits = history.of_turn(store.git, turn.id, turn.base, tip) if turn.ended else []
    edits = [edit for commit in reversed(commits) for edit in turn_work.own_share(workspace, turn, commit.oid)]
    if turn.attached and role and commits and not turn_work.is_taken_off(turn):
        from covey.engine.turns.attached.pushed import committed, net

        edits = net([*committed(workspace, turn, role, commits[-1].oid).edits, *edits])
        if aside:  # what awaits approval includes the role's own commits
            aside = net([*_without_bookkeeping(edits), *aside])
            edits = []
    edits = _without_bookkeeping(edits)
    if edits:
        aside = []
    elif not aside:
        aside = turn_work.proposed(workspace, turn, tip) or kept.load(store.objects, turn.kept)
    return WorkOfTurn(store.objects, edits or aside, commits[0].oid if commits else "", not aside)


def find(
    workspace: Workspace, name: str, folder: Path, *, role: str = "", task: str = "", limit: int = 20
) -> Detail | CommitDetail | FileLog:
    """What a name stands for: a turn, a task's last turn, a commit, or a path from `folder`.

    `role`, `task` and `limit` narrow the history of a path.
    """
    with workspace.look() as snapshot:
        tip = snapshot.commit
        typed = fold(name.strip())
        records = [*snapshot.starting(Turn, typed), *snapshot.starting(Task, typed)] if typed else []
        who = fold(role) if fold(role) in ("", AUTHOR) else snapshot.team.role(role).name
        task_id = backlog.lookup(snapshot, task).id if task else ""
    commit = None if records else turn_work.commit_named(workspace, typed, tip)
    if commit:
        _refuse_both(name, folder, commit.commit)
        return detail(workspace, commit.turn.id) if commit.turn else _commit_detail(workspace, commit)
    if records:
        _refuse_both(name, folder, records[0].id)
        return detail(workspace, name)

    def is_wanted(origin: Origin) -> bool:
        is_of_task = origin.turn is not None and origin.turn.task == task_id
        return (not who or origin.who == who) and (not task_id or is_of_task)

    with project_names.explained(workspace, "log", [folder / name], typed):
        path = _committed_path(workspace, tip, name, folder)
    changes = file_history.changes(workspace, tip, path, limit + 1, is_wanted)
    return FileLog(path, changes[:limit], len(changes) > limit)


def _refuse_both(name: str, folder: Path, id: str) -> None:
    if os.path.lexists(folder / name):
        other_spelling = id[:-1] if fold(name) == id else id
        raise BadInput(
            f"`{name}` is both a file and an id.", f"Write `./{name}` for the file, or `{other_spelling}` for the id."
        )


def _commit_detail(workspace: Workspace, origin: Origin) -> CommitDetail:
    objects = workspace.store.objects
    edits = file_history.of_commit(objects, origin.commit)
    return CommitDetail(origin, diffs.patch(objects, edits), diffs.compare(objects, diffs.paired(objects, edits)))


def _committed_path(workspace: Workspace, tip: str, name: str, folder: Path) -> str:
    shown = one_line(name, 100)
    if "\0" in name:
        raise BadInput(f"`{shown}` is not a path.")
    file = Path(os.path.normpath(folder / name))
    file = file if file == workspace.root else Path(os.path.realpath(file.parent), file.name)
    if file == workspace.root:
        raise BadInput(f"`{shown}` is the whole workspace.", "`covey log` lists all turns.")
    if not file.is_relative_to(workspace.root):
        raise BadInput(f"`{shown}` is outside the workspace.")
    path = file_history.spelled(workspace, tip, file.relative_to(workspace.root).as_posix())
    if path:
        return path
    if os.path.lexists(file):
        raise BadInput(f"No turn and no commit has touched `{shown}`.", "`covey save` commits your own files.")
    beside = (
        [os.path.join(os.path.dirname(name), other) for other in os.listdir(file.parent)]
        if os.path.isdir(file.parent)
        else []
    )
    raise BadInput(f"There is no turn, task or file `{shown}`.", suggest(name, beside) or "`covey log` shows the ids.")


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
