"""The order that a turn goes back to."""

from enum import StrEnum
from typing import NamedTuple

from covey.protocol.layout import AUTHOR
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks.chains import Chain
from covey.protocol.tasks.task import Task


class OrderKind(StrEnum):
    TASK = "task"
    CHAIN = "chain"
    HEARTBEAT = "heartbeat"
    EVENT = "event"


class FirstOrder(NamedTuple):
    kind: OrderKind
    id: str
    """The chain's, or else the task's."""
    by: str
    """`AUTHOR`, an outside source, or a role if nothing says what led it to file the task."""
    text: str


def first_order(snapshot: Snapshot, task_id: str) -> FirstOrder | None:
    """Back through delegation, hand-overs and roles' entries. A retry keeps its task, and so its order."""
    task = snapshot.get(Task, task_id) if task_id else None
    passed = set()
    while task:
        passed.add(task.id)
        chain = snapshot.get(Chain, task.chain) if task.chain else None
        ordered_in = snapshot.get(Task, chain.ordered_in) if chain and chain.ordered_in else None
        if ordered_in and ordered_in.id not in passed:
            task = ordered_in
            continue
        if chain:
            return FirstOrder(OrderKind.CHAIN, chain.id, AUTHOR, chain.body.strip())
        causes = (snapshot.get(Task, id) for id in _causes(task) if id and id not in passed)
        cause = next(filter(None, causes), None)
        if cause is None:
            return FirstOrder(_kind(task), task.id, task.owner, _text(task))
        task = cause
    return None


def _causes(task: Task) -> tuple[str, ...]:
    """A new event or chat message follows an earlier task too, but is an order of its own."""
    carries_on = not task.key and not task.conversation
    return task.parent, task.started_by, task.follows if carries_on else ""


def _kind(task: Task) -> OrderKind:
    if task.beat:
        return OrderKind.HEARTBEAT
    return OrderKind.EVENT if task.key and task.owner != AUTHOR else OrderKind.TASK


def _text(task: Task) -> str:
    """The title of a long order is only its start."""
    if " ".join(task.body.split()).startswith(task.title.removesuffix("…")):
        return task.body
    return f"{task.title}\n\n{task.body}".strip()
