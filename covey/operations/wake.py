"""Waking a role by hand."""

from covey.engine.workspace import Workspace
from covey.errors import BadInput
from covey.operations import stalls
from covey.operations.outcomes import (
    Woken,
)
from covey.protocol.formats.text import fold, new_id, one_line, suggest
from covey.protocol.heartbeats import beats
from covey.protocol.heartbeats.beats import Beat
from covey.protocol.heartbeats.entry import Heartbeat
from covey.protocol.layout import AUTHOR, HEARTBEAT
from covey.protocol.settings.role import Role
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import backlog
from covey.protocol.tasks.chains import Chain
from covey.protocol.tasks.task import State, Task
from covey.translation import stored


def wake(workspace: Workspace, role: str, heartbeat: str = "") -> Woken:
    """Give a role something to do now. Waking it again before it runs adds nothing.

    A named heartbeat fires whatever its schedule, window and probe say, unless its last task is unfinished.
    """
    workspace.actor.must_be_author("wake")
    id = new_id()

    def change(draft: Draft) -> str:
        woken = draft.team.role(role)
        task = draft.get(Task, id) or (
            _beat_task(draft, woken, heartbeat, id) if heartbeat.strip() else _next_task(draft, woken, id)
        )
        draft.describe(AUTHOR, f"wake {woken.name}: {task.title}")
        if task.state is State.OPEN and not task.urgent:
            backlog.save(draft, task, "woken by hand", urgent=True)
        return task.id

    workspace.refresh()
    task_id = workspace.write(change)
    with workspace.read() as snapshot:
        task = backlog.lookup(snapshot, task_id)
        return Woken(task, stalls.here(workspace, snapshot).why(task))


def _next_task(draft: Draft, role: Role, id: str) -> Task:
    order = stored("You were woken by hand. See what needs doing, and do it.")
    return backlog.next_for(draft, role) or backlog.order(draft, role.name, order, id=id)


def _beat_task(draft: Draft, role: Role, title: str, id: str) -> Task:
    beat_id, entry = _named(draft, role, title)
    beat = draft.get(Beat, beat_id)
    last, is_busy = beats.last_work(draft, beat)
    if last and is_busy:
        return last
    kept = beat.signature if beat else ""
    task = beats.fire(draft, entry, id, Beat(id=beat_id, at=draft.now, signature=kept), AUTHOR)
    if task is None:
        chain = draft.get(Chain, id)
        raise BadInput(f"The chain of “{entry.title}” cannot start.", chain.reason if chain else "")
    return task


def _named(snapshot: Snapshot, role: Role, title: str) -> tuple[str, Heartbeat]:
    entries, problems = beats.entries(snapshot)
    own = {id: entry for id, entry in entries.items() if entry.role == role.name}
    for id, entry in own.items():
        if fold(entry.title) == fold(" ".join(title.split())):
            return id, entry
    titles = [entry.title for entry in own.values()]
    listed = f"It has: {', '.join(titles)}." if titles else f"{HEARTBEAT} has none for it."
    hint = " ".join([suggest(title, titles) or listed, *map(str, problems[:1])])
    raise BadInput(f"{role.name} has no heartbeat `{one_line(title, 60)}`.", hint)
