"""The work that goes back to one task, whether roles delegated it or sent it as entries."""

from collections.abc import Sequence

from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks.task import TASK_KEY, State, Task


def passed_on(snapshot: Snapshot, task: Task) -> list[Task]:
    """At any depth and in any state, the oldest first."""
    family = {task.id: task}
    pending = [task.id]
    while pending:
        id = pending.pop()
        for child in (*snapshot.find(Task, key=f"parent:{id}"), *snapshot.find(Task, key=f"started_by:{id}")):
            if child.id not in family:
                family[child.id] = child
                pending.append(child.id)
    del family[task.id]
    return sorted(family.values(), key=lambda child: child.seq)


def failures(family: Sequence[Task]) -> list[Task]:
    """The failed tasks, but for those whose failure woke one of the others: that one's role has dealt with it."""
    seen = {mark for task in family for mark in task.seen}
    return [task for task in family if task.state is State.FAILED and end_mark(task) not in seen]


def end_mark(task: Task) -> str:
    """What a task that was woken by this one's end has in `seen`."""
    return "/".join(filter(None, (TASK_KEY + task.id, task.state.value, task.turn)))
