"""Why tasks are not running, as this machine sees it."""

from covey.engine import readiness
from covey.engine.workspace import Workspace
from covey.protocol import backlog
from covey.protocol.snapshot import Snapshot
from covey.protocol.stalls import Stall, Stalls
from covey.protocol.task import Task


def here(workspace: Workspace, snapshot: Snapshot) -> Stalls:
    return Stalls(snapshot, readiness.machine(workspace, snapshot))


def of_task(workspace: Workspace, id: str) -> tuple[Task, Stall | None]:
    with workspace.look() as snapshot:
        task = backlog.lookup(snapshot, id)
        return task, here(workspace, snapshot).why(task)
