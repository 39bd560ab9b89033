"""The earlier turns of the piece of work that a task belongs to."""

from typing import NamedTuple

from covey.protocol.projects import lanes
from covey.protocol.reviews import review as reviews
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks import dependencies
from covey.protocol.tasks.task import TASK_KEY, Task
from covey.protocol.turns.turn import Result, Turn, last_ended

_TASKS = 30
_TURNS_PER_TASK = 10
_HAS_LOOKED = (Result.DONE, Result.BLOCKED, Result.PROPOSED)


class EarlierTurns(NamedTuple):
    turns: list[Turn]
    """Those that have ended, the oldest first."""
    is_complete: bool

    def last_look(self, role: str) -> Turn | None:
        """The role's latest turn that it ended itself. One that was broken off may have read nothing."""
        return next((turn for turn in reversed(self.turns) if turn.role == role and turn.state in _HAS_LOOKED), None)


def previous_turn(snapshot: Snapshot, task: Task) -> Turn | None:
    """The turn that the task goes on from: the last in its chain or its change, or of the task that it follows."""
    if task.chain:
        return last_ended(snapshot, f"chain:{task.chain}")
    in_change = last_ended(snapshot, f"lane:{lanes.of_change(task.change)}") if task.change else None
    if in_change:
        return in_change
    earlier = snapshot.get(Task, task.follows)
    if earlier is None or dependencies.are_separate_matters(snapshot, task, earlier):
        return None
    return last_ended(snapshot, f"task:{earlier.id}")


def _linked(snapshot: Snapshot, task: Task, *, with_children: bool) -> list[Task]:
    ids = (task.follows, task.parent, task.wait.removeprefix(TASK_KEY), *task.after[:_TASKS])
    found = [other for other in (snapshot.get(Task, id) for id in ids if id) if other]
    if with_children:
        found += snapshot.find(Task, key=f"parent:{task.id}", newest=True, limit=_TASKS)
    return found


def earlier_turns(snapshot: Snapshot, task: Task) -> EarlierTurns:
    """Of the task, its chain or change, what it delegated and what led to it. Its parent's other tasks are not."""
    tasks: dict[str, Task] = {}
    pending = [task]
    if task.chain:
        pending += snapshot.find(Task, key=f"chain:{task.chain}", newest=True, limit=_TASKS + 1)
    if task.change:
        pending += snapshot.find(Task, key=f"change:{task.change}", newest=True, limit=_TASKS + 1)
    elif reviews.of_task(snapshot, task):
        pending += reviews.tasks_in(snapshot, reviews.work_of(snapshot, task))[::-1]
    while pending and len(tasks) <= _TASKS:
        other = pending.pop(0)
        if other.id in tasks or dependencies.are_separate_matters(snapshot, task, other):
            continue
        tasks[other.id] = other
        pending += _linked(snapshot, other, with_children=task.id in (other.id, other.parent))
    found = [list(snapshot.find(Turn, key=f"task:{id}", newest=True, limit=_TURNS_PER_TASK)) for id in tasks]
    ended = [turn for turns in found for turn in turns if turn.state is not Result.OPEN]
    is_complete = len(tasks) <= _TASKS and all(len(turns) < _TURNS_PER_TASK for turns in found)
    return EarlierTurns(sorted(ended, key=lambda turn: turn.seq), is_complete)
