"""Putting an open task next to another. As a rule, only the file of the task that moves is written."""

import math

from covey.errors import BadInput
from covey.protocol import format_version
from covey.protocol.layout import AUTHOR
from covey.protocol.snapshot import Draft
from covey.protocol.tasks import backlog
from covey.protocol.tasks.task import State, Task
from covey.translation import later

_LEAST_GAP = 1e-6


def put_beside(draft: Draft, task: Task, other: Task, *, behind: bool) -> Task:
    for each in (task, other):
        if each.state is not State.OPEN:
            raise BadInput(later("Task {id} is not open, and only open tasks have an order.", id=each.id))
    if task.id == other.id:
        raise BadInput(f"Task {task.id} cannot stand beside itself.", "Name another task.")
    ids = [row.id for row in draft.rows(Task, state=State.OPEN) if row.rank == other.rank and row.id != task.id]
    at = ids.index(other.id) + 1 if behind else ids.index(other.id)
    high = backlog.lookup(draft, ids[at]).position if at < len(ids) else math.floor(other.position) + 1
    low, crowded = _room_below(draft, ids[:at], high)
    step = (high - low) / (len(crowded) + 2)
    for number, each in enumerate(crowded, 1):
        backlog.save(draft, each, queued_as=low + number * step)
    format_version.require_newest(draft)  # an older covey would run the tasks in the order of their filing
    history = f"put {'behind' if behind else 'before'} task {other.id}"
    draft.describe(AUTHOR, f"task {task.id} is {history}: {task.title}")
    priority = task.priority if other.urgent else other.priority
    return backlog.save(draft, task, history, priority=priority, urgent=other.urgent, queued_as=high - step)


def _room_below(draft: Draft, ahead: list[str], high: float) -> tuple[float, list[Task]]:
    """Where the free positions below `high` begin, and the tasks ahead that must spread out to make room.

    Files that were written by hand all have the same position.
    """
    crowded: list[Task] = []
    for id in reversed(ahead):
        task = backlog.lookup(draft, id)
        if high - task.position > _LEAST_GAP * (len(crowded) + 1):
            return task.position, crowded[::-1]
        crowded.append(task)
    return high - 1, crowded[::-1]
