"""Why tasks are not running, as this machine sees it."""

from typing import TYPE_CHECKING

from covey.engine.workspace import Workspace
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks import backlog
from covey.protocol.tasks.task import State, Task

if TYPE_CHECKING:
    from covey.protocol.alerts.stall import Stall
    from covey.protocol.alerts.stalls import Stalls


def here(workspace: Workspace, snapshot: Snapshot) -> "Stalls":
    from covey.engine.dispatch import readiness
    from covey.protocol.alerts.stalls import Stalls

    return Stalls(snapshot, readiness.machine(workspace, snapshot))


def of_task(workspace: Workspace, id: str) -> "tuple[Task, Stall | None]":
    with workspace.look() as snapshot:
        task = backlog.lookup(snapshot, id)
        if task.state in (State.DONE, State.CANCELLED):  # it has no stall, and looking for one loads many modules
            return task, None
        return task, here(workspace, snapshot).why(task)
