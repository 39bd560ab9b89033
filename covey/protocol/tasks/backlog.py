"""Filing, finding and moving tasks."""

import heapq
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from covey.errors import BadInput
from covey.protocol import format_version
from covey.protocol.chat import task_updates
from covey.protocol.formats import local
from covey.protocol.formats.state_words import state_later, states_later
from covey.protocol.formats.text import MAX_TEXT_CHARS, fold, new_id, one_line, printable, tidy
from covey.protocol.layout import CONFIG
from covey.protocol.projects import membership, opening
from covey.protocol.settings.role import Role
from covey.protocol.snapshot import Draft, R, Snapshot
from covey.protocol.tasks import dependencies, task_log
from covey.protocol.tasks.event import Event
from covey.protocol.tasks.task import MOVES, State, Task
from covey.protocol.team import handover_limit
from covey.protocol.turns.turn import sending_turn
from covey.translation import Later, later, stored

MAX_DEPTH = 3
MAX_CHILDREN = 10
MAX_TITLE = 200


def by_prefix(snapshot: Snapshot, kind: type[R], prefix: str, listing: str, noun: str = "") -> R:
    typed = fold(prefix.strip())
    noun = noun or kind.__name__.lower()
    found = snapshot.starting(kind, typed) if typed else []
    found = [record for record in found if record.id == typed] or found
    if not found:
        id = one_line(prefix, 40)
        unknown = {
            "task": later("There is no task `{id}`.", id=id),
            "turn": later("There is no turn `{id}`.", id=id),
            "chain": later("There is no chain `{id}`.", id=id),
            "change": later("There is no change `{id}`.", id=id),
        }.get(noun, f"There is no {noun} `{id}`.")
        raise BadInput(unknown, f"`{listing}` shows the ids.")
    if len(found) > 1:
        raise BadInput(
            f"`{prefix}` fits several {noun}s: {', '.join(r.path for r in found[:5])}.", "Give more of the id."
        )
    return found[0]


def lookup(snapshot: Snapshot, prefix: str) -> Task:
    return by_prefix(snapshot, Task, prefix, "covey task list --state all")


def clean(text: str) -> str:
    """Text on its way into a file."""
    if len(text) > MAX_TEXT_CHARS:
        raise BadInput(
            later("The text is longer than {most} characters.", most=Later(lambda: local.number(MAX_TEXT_CHARS))),
            later("Put it in a file and name the file."),
        )
    return printable(tidy(text)).strip()


def _logged(draft: Draft, task: Task, line: str) -> Task:
    return replace(task, log=task.log + task_log.line(draft.now, clean(line)))


def save(draft: Draft, task: Task, history: str = "", **changes: Any) -> Task:
    was = task.state
    if task.is_brought:
        format_version.require_newest(draft)  # an older covey would not see the state under the file's own key
    task = replace(task, rev=task.rev + 1, **changes)
    if task.state is not was:
        task_updates.announce(draft, was, task)
    return draft.put(_logged(draft, task, f"({one_line(history, 300)})") if history else task)


def note(draft: Draft, task: Task, by: str, text: str) -> Task:
    if not text.strip():
        raise BadInput(later("The note is empty."))
    return save(draft, _logged(draft, task, f"{by}: {text}"))


def notes(task: Task) -> list[str]:
    """What people and roles wrote on the task, without covey's history lines."""
    return task_log.notes(task.log)


def may_move(task: Task, state: State) -> bool:
    return state in MOVES[task.state]


def move(draft: Draft, task: Task, state: State, why: str = "", **changes: Any) -> Task:
    if not may_move(task, state):
        allowed = (
            later("It can become: {states}.", states=states_later(MOVES[task.state]))
            if MOVES[task.state]
            else later("Done is final; add a new task.")
        )
        raise BadInput(
            later(
                "Task {task} ({path}) is {state} and cannot become {other_state}.",
                task=task.id,
                path=task.path,
                state=state_later(task.state),
                other_state=state_later(state),
            ),
            allowed,
        )
    reason = one_line(why, 500) if state in (State.BLOCKED, State.FAILED) else ""
    changes = {"state": state, "reason": reason, "until": None, "urgent": False, "column": ""} | changes
    moved = save(draft, task, f"{task.state} → {state}" + (f": {why}" if why else ""), **changes)
    if state is State.CANCELLED:
        cancel_delegated(draft, moved)
    return moved


def delegated(snapshot: Snapshot, task: Task) -> list[Task]:
    """What the task delegated, at any depth, that is neither done nor cancelled."""
    family = {task.id: task}
    parents = [task]
    while parents:
        children = [child for child in snapshot.find(Task, key=f"parent:{parents.pop().id}") if child.id not in family]
        family.update((child.id, child) for child in children)
        parents += children
    return [other for other in family.values() if other is not task and may_move(other, State.CANCELLED)]


def cancel_delegated(draft: Draft, task: Task) -> None:
    for child in delegated(draft, task):
        current = draft.get(Task, child.id)
        if current and may_move(current, State.CANCELLED):  # it may have gone with its own parent
            move(draft, current, State.CANCELLED, f"it was part of task {task.id}")


def reopen(draft: Draft, task: Task, why: str, **changes: Any) -> Task:
    return move(draft, task, State.OPEN, why, **{"urgent": True} | changes)


def checked(snapshot: Snapshot, task: Task) -> Task:
    """The task with its role and dependencies spelled out; refuses what could never run."""
    title = " ".join(clean(task.title).split())
    if not title:
        raise BadInput(later("A task needs a title."))
    if not 1 <= task.priority <= 9:
        raise BadInput(
            later("The priority is {priority}.", priority=task.priority), later("Use 1 (first) to 9 (last).")
        )
    typed = task.role or snapshot.team.lead
    if not typed:
        raise BadInput(
            later("No role is named for the task."), later("Name one, or set `lead:` in {config}.", config=CONFIG)
        )
    role = snapshot.team.name(typed)
    if role is None:
        raise snapshot.team.unknown(typed)
    after = _checked_links(snapshot, task)
    body = clean(task.body)
    if len(title) > MAX_TITLE:
        body = f"{clean(task.title)}\n\n{body}".strip()
    project = membership.checked_project(snapshot, replace(task, role=role))
    return replace(task, title=one_line(title, MAX_TITLE), body=body, role=role, after=after, project=project)


def _checked_links(snapshot: Snapshot, task: Task) -> tuple[str, ...]:
    """Links that the task has already stay as they are, so that a bad one never stands in the way of an edit."""
    stored = snapshot.get(Task, task.id) if task.path else None
    links = []
    for link in task.after:
        if stored and link in stored.after:
            links.append(link)
            continue
        other = lookup(snapshot, link)
        if stored and dependencies.leads_to(snapshot, other, task.id):
            raise BadInput(
                later("Task {task} would wait for itself.", task=task.id), later("Remove one of the `after` links.")
            )
        links.append(other.id)
    return tuple(dict.fromkeys(links))


def add(draft: Draft, task: Task) -> Task:
    """File a task. Filing the same id again changes nothing, so a retry is safe."""
    filed = draft.get(Task, task.id)
    if filed:
        return filed
    task = handover_limit.traced(draft, _inheriting(draft, checked(draft, task)))
    since = task.since if task.key else draft.last_seq(Event)
    return save(draft, task, stored("filed by {owner}", owner=task.owner), since=since)


def _passed_on_from(snapshot: Snapshot, task: Task) -> str:
    """The task whose role delegated this new one, handed over to it or has just sent it as an entry."""
    if task.parent:
        return task.parent
    if task.started_by:
        return task.follows
    sent_in = sending_turn(snapshot, task.owner) if not task.key and snapshot.team.name(task.owner) else None
    # An entry that has waited may be about earlier work than its sender's latest.
    return sent_in.task if sent_in and sent_in.ended == snapshot.now else ""


def _inheriting(snapshot: Snapshot, task: Task) -> Task:
    """Work that a role passes on has the files of the role's own task, and is part of its chain and its change."""
    source = snapshot.get(Task, _passed_on_from(snapshot, task))
    if source is None:
        return membership.following(snapshot, task)
    task = membership.placed(snapshot, task, source)
    return replace(task, attachments=source.attachments, chain=source.chain, urgent=task.urgent or bool(source.chain))


def order(draft: Draft, role: str, text: str, **fields: Any) -> Task:
    """A task from free text: its first line is the title."""
    text = clean(text)
    title = one_line(text.partition("\n")[0], 100)
    fields = {"id": new_id(), "body": "" if text == title else text} | fields
    return add(draft, Task(title=title, role=role, **fields))


def refuse_overreach(snapshot: Snapshot, parent: Task, planned: int) -> None:
    if parent.depth >= MAX_DEPTH:
        raise BadInput(f"Tasks can be split {MAX_DEPTH} levels deep, and this one is at the limit.", "Do it yourself.")
    if snapshot.count(Task, key=f"parent:{parent.id}") + planned >= MAX_CHILDREN:
        raise BadInput(f"One task can split off {MAX_CHILDREN} others, and this one has.", "Make fewer, larger ones.")


def ready_for(snapshot: Snapshot, role: Role) -> Iterator[Task]:
    """The role's tasks that can run, in their order. One with no role is the lead's."""
    names = [fold(role.name), *([""] if role.name == snapshot.team.lead else [])]
    tasks = heapq.merge(*(snapshot.find(Task, state=State.OPEN, role=name) for name in names), key=place)
    return (task for task in tasks if _ready(snapshot, task))


def next_for(snapshot: Snapshot, role: Role) -> Task | None:
    return next(ready_for(snapshot, role), None)


def _ready(snapshot: Snapshot, task: Task) -> bool:
    # Of files that share an id, only the one that the id leads to can run.
    is_due = not dependencies.unmet(snapshot, task) and snapshot.get(Task, task.id) == task
    return is_due and opening.hindrance(snapshot, task) is None


def place(task: Task) -> tuple[int, float, int]:
    return task.rank, task.position, task.seq
