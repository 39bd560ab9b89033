"""From another tool's backlog to covey's tasks."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from covey.errors import BadInput
from covey.protocol.formats.text import derived_id, one_line
from covey.protocol.layout import AUTHOR
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.task_imports.item import BacklogItem, OtherBacklog
from covey.protocol.tasks import backlog, other_keys, task_words
from covey.protocol.tasks.event import Event
from covey.protocol.tasks.task import UNFINISHED, State, Task
from covey.protocol.tasks.task_words import Standing

_PARENT_CHARS = 2000
_OVER = (Standing.DONE, Standing.CANCELLED)
_WORKABLE = (Standing.OPEN, Standing.STARTED)


class ImportPlan(NamedTuple):
    tool: str
    tasks: list[Task]
    """The new ones."""
    finished: int
    """How many items are done or cancelled, and so start nothing."""
    known: int
    """How many were imported before."""
    remarks: list[str]


class _Planner:
    def __init__(self, snapshot: Snapshot, source: OtherBacklog, role: str, project: str) -> None:
        self.snapshot = snapshot
        self.source = source
        self.role = role
        self.project = project
        self.remarks = list(source.remarks)
        self.strangers: Counter[str] = Counter()
        self.items = {item.id: item for item in self._with_unique_ids(source.items)}
        self.parts: dict[str, list[BacklogItem]] = defaultdict(list)
        for item in self.items.values():
            self.parts[item.parent].append(item)
        self.known = {id: task for id, item in self.items.items() if (task := self._imported(item))}

    def _with_unique_ids(self, items: Iterable[BacklogItem]) -> Iterator[BacklogItem]:
        """A merge can leave two tasks with one id. Neither is lost, and links lead to the first."""
        seen: Counter[str] = Counter()
        for item in items:
            seen[item.id] += 1
            yield item if seen[item.id] == 1 else item._replace(id=f"{item.id} ({seen[item.id]})")

    def _origin(self, item: BacklogItem) -> str:
        return f"{self.source.tool} {item.id}"

    def _new_id(self, item: BacklogItem) -> str:
        return derived_id(f"{self.source.name}\0{self._origin(item)}")

    def _imported(self, item: BacklogItem) -> Task | None:
        """It is known again if it was retitled, or if the backlog was moved; not if both happened."""
        title = one_line(item.title, backlog.MAX_TITLE)
        namesakes = self.snapshot.find(Task, key=f"imported:{self._origin(item)}")
        return self.snapshot.get(Task, self._new_id(item)) or next((t for t in namesakes if t.title == title), None)

    def _wholes(self, item: BacklogItem) -> list[BacklogItem]:
        """What the item is a part of, the nearest first."""
        found: list[BacklogItem] = []
        while item.parent in self.items and self.items[item.parent] not in found:
            item = self.items[item.parent]
            found.append(item)
        return found

    def _links(self, item: BacklogItem) -> list[str]:
        """A part waits for what its whole waits for, and the whole waits for its parts."""
        wholes = [whole for whole in self._wholes(item) if not _is_over(whole)]
        family = {item.id, *(whole.id for whole in wholes)}
        inherited = [link for whole in wholes for link in whole.after if not self._is_within(link, whole)]
        parts = [part.id for part in self.parts[item.id] if not _is_over(part)]
        return [link for link in dict.fromkeys([*item.after, *inherited, *parts]) if link not in family]

    def _is_within(self, id: str, whole: BacklogItem) -> bool:
        return id in self.items and whole in self._wholes(self.items[id])

    def _why_held(self, item: BacklogItem) -> str:
        if task_words.standing(item.status) not in _WORKABLE:
            return other_keys.held_because(item.status)
        for whole in self._wholes(item):
            if task_words.standing(whole.status) not in (*_WORKABLE, Standing.DONE):
                return f"It is a part of {whole.id}, whose status is “{one_line(whole.status, 40)}”."
        for link in self._links(item):
            if link not in self.items:
                return f"It depends on {one_line(link, 60)}, which the import does not have."
            if task_words.standing(self.items[link].status) is Standing.CANCELLED:
                return f"It depends on {link}, which was cancelled."
        return ""

    def _task(self, item: BacklogItem) -> Task:
        role = self.snapshot.team.name(item.assignee)
        if item.assignee and not role:
            self.strangers[item.assignee] += 1
        body = item.body
        for whole in self._wholes(item)[:1]:
            body += f"\n\n## Part of: {whole.title}\n\n{whole.body[:_PARENT_CHARS]}"
        if any(not _is_over(part) for part in self.parts[item.id]):
            body += "\n\nIts parts are tasks of their own, which come first. Do only what they have left."
        waited_for = (self.items[link] for link in self._links(item) if link in self.items)
        after = [
            self.known[each.id].id if each.id in self.known else self._new_id(each)
            for each in waited_for
            if not _is_over(each)
        ]
        reason = self._why_held(item)
        task = Task(id=self._new_id(item), title=item.title.strip() or item.id, role=role or self.role, body=body)
        return replace(
            backlog.checked(self.snapshot, replace(task, project=self.project)),
            priority=item.priority,
            after=tuple(after),
            state=State.BLOCKED if reason else State.OPEN,
            reason=reason,
            imported=self._origin(item),
        )

    def _changes(self) -> Iterator[str]:
        """An import never changes a task, so it names those that have changed in the other tool."""
        for id, task in self.known.items():
            item = self.items[id]
            if _is_over(item) and task.state in UNFINISHED:
                yield f"“{one_line(task.title, 60)}” is finished there now. `covey task cancel {task.id}` ends it here."
            elif task.title != one_line(item.title, backlog.MAX_TITLE):
                yield f"“{one_line(item.title, 60)}” is here already as task {task.id}, “{one_line(task.title, 60)}”."

    def plan(self) -> ImportPlan:
        new = [item for item in self.items.values() if item.id not in self.known]
        tasks = [self._task(item) for item in new if not _is_over(item)]
        if self.strangers:
            names = ", ".join(one_line(name, 40) for name in self.strangers)
            self.remarks.append(f"Assignees that are no roles here: {names}. Their tasks go to {self.role}.")
        return ImportPlan(
            self.source.tool, tasks, len(new) - len(tasks), len(self.known), [*self.remarks, *self._changes()]
        )


def _is_over(item: BacklogItem) -> bool:
    return task_words.standing(item.status) in _OVER


def plan(snapshot: Snapshot, source: OtherBacklog, role: str, project: str) -> ImportPlan:
    """`role` gets the tasks whose assignee is no role."""
    return _Planner(snapshot, source, role, project).plan()


def default_role(snapshot: Snapshot, typed: str) -> str:
    if not (typed or snapshot.team.lead):
        raise BadInput("The team has no lead to give the tasks to.", "Name a role with --role.")
    name = snapshot.team.name(typed or snapshot.team.lead)
    if name is None:
        raise snapshot.team.unknown(typed or snapshot.team.lead)
    return name


def file(draft: Draft, tasks: Iterable[Task]) -> None:
    """Not through `backlog.add`, since a task may come before one that it waits for."""
    for task in tasks:
        if draft.get(Task, task.id) is None:
            backlog.save(draft, task, f"imported by {AUTHOR}", since=draft.last_seq(Event))
