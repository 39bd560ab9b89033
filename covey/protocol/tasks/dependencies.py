"""The links between tasks: `after`, the `task:` that a blocked one waits for, and `parent`."""

import re
from graphlib import CycleError, TopologicalSorter

from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks.task import TASK_KEY, State, Task

_WAITING = (State.OPEN, State.BLOCKED)


def resolve(snapshot: Snapshot, link: str) -> Task | None:
    """The one task that an id, a file's name or the start of an id stands for."""
    found = snapshot.starting(Task, link)
    if found and found[0].id == link:
        return found[0]
    # `task-1` is not the start of `task-12`, as `k3f9` is of one of covey's ids.
    by_start = [task for task in found if not re.fullmatch(r"(?:[a-z]+-)?[\d.]+", task.id)]
    by_name = list(snapshot.find(Task, key=f"name:{link}", limit=2))
    found = by_name or by_start or list(snapshot.find(Task, key=(f"name:{link}-", f"name:{link}-~"), limit=2))
    return found[0] if len(found) == 1 else None


def unmet(snapshot: Snapshot, task: Task) -> list[str]:
    """The links in `after` that do not lead to a done task."""
    targets = {link: resolve(snapshot, link) for link in task.after}
    return [link for link, other in targets.items() if other is None or other.state is not State.DONE]


def awaited(task: Task) -> str:
    """The id that a blocked task waits for, or nothing."""
    is_waiting = task.state is State.BLOCKED and task.wait.startswith(TASK_KEY)
    return task.wait.removeprefix(TASK_KEY) if is_waiting else ""


def ancestors(snapshot: Snapshot, task: Task) -> list[Task]:
    """The task that delegated it, then the one that delegated that, and so on."""
    found: dict[str, Task] = {}
    parent = snapshot.get(Task, task.parent)
    while parent and parent.id not in found:
        found[parent.id] = parent
        parent = snapshot.get(Task, parent.parent)
    return list(found.values())


def are_separate_matters(snapshot: Snapshot, one: Task, other: Task) -> bool:
    """Whether the two belong to different things of an outside system, such as two customers' tickets."""
    keys = [{each.key for each in (task, *ancestors(snapshot, task)) if each.key} for task in (one, other)]
    return all(keys) and keys[0].isdisjoint(keys[1])


def _ahead(snapshot: Snapshot, task: Task) -> list[Task]:
    """The tasks that it waits for and that are not done."""
    others = (resolve(snapshot, link) for link in (awaited(task), *task.after) if link)
    return [other for other in others if other and other.state is not State.DONE]


def leads_to(snapshot: Snapshot, start: Task, id: str) -> bool:
    """Whether `start` is the task `id` or waits for it, through any number of others."""
    pending = [start]
    visited = set[str]()
    while pending:
        task = pending.pop()
        if task.id == id:
            return True
        if task.id not in visited:
            visited.add(task.id)
            pending += _ahead(snapshot, task)
    return False


class Cycles:
    """Finds tasks that wait for each other. However many are asked about, each task is read once."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._found: dict[str, list[str]] = {}

    def through(self, task: Task) -> list[str]:
        """The ids of the task's cycle, each waiting for the next, from the lowest id on. Empty if it is in none."""
        if task.id not in self._found:
            self._search(task)
        return self._found[task.id]

    def _search(self, start: Task) -> None:
        graph: dict[str, list[str]] = {}
        pending = [start]
        while pending:
            task = pending.pop()
            if task.id not in self._found:
                self._found[task.id] = []
                ahead = [other for other in _ahead(self._snapshot, task) if other.state in _WAITING]
                graph[task.id] = [other.id for other in ahead]
                pending += ahead
        while cycle := _a_cycle(graph):
            for id in cycle:
                self._found[id] = cycle
                del graph[id]


def _a_cycle(graph: dict[str, list[str]]) -> list[str]:
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        # graphlib lists each task before the one that waits for it, and repeats the first at the end.
        cycle: list[str] = error.args[1][:0:-1]
        first = cycle.index(min(cycle))
        return cycle[first:] + cycle[:first]
    return []
