"""What wakes a parked task: events, deadlines and the end of another task."""

import re
from datetime import datetime

from msgspec.structs import replace

from covey.errors import BadInput
from covey.protocol import backlog, notice
from covey.protocol.event import NEW, ROUTED, Effect, Event
from covey.protocol.layout import DISPATCHER
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.task import APPROVAL, TASK_KEY, UNFINISHED, State, Task
from covey.protocol.text import new_id, one_line, tidy
from covey.protocol.times import stamp

MAX_KEY = 200


def valid_key(text: str) -> str:
    key = tidy(text).strip()
    if not key or len(key) > MAX_KEY or key != one_line(key, MAX_KEY):
        raise BadInput(f"A key is one line of 1 to {MAX_KEY} characters.", "For example: zammad:ticket:4711")
    return key.lower() if re.match(r"(?i)(github|gitea|zammad|task):", key) else key


def unseen(snapshot: Snapshot, task: Task) -> list[Event]:
    """Events about the task, or about what it waits for, that came after it and that no committed turn of it saw."""
    found = []
    for key in {task.key, task.wait} - {""}:
        for event in snapshot.find(Event, key=f"key:{key}", newest=True):
            if event.seq <= task.since:
                break
            if event.id not in task.seen and not (event.effect is Effect.CANCEL and key == task.key):
                found.append(event)
    return sorted(found, key=lambda event: event.seq)


def receive(draft: Draft, event: Event) -> bool:
    """Store an event and act on it. False if it is already there."""
    if draft.get(Event, event.id):
        return False
    title, body = one_line(event.title), backlog.clean(event.body)
    event = draft.put(
        replace(event, key=valid_key(event.key), title=title, body=body + "\n" * bool(body), state=ROUTED)
    )
    draft.describe(DISPATCHER, f"event {event.key}")
    _route(draft, event)
    return True


def _route(draft: Draft, event: Event) -> None:
    about = f"about:{event.key}"
    handlers = list(draft.find(Task, key=about, state=UNFINISHED))
    for task in handlers:
        if event.effect is Effect.CANCEL and task.key == event.key:
            backlog.move(draft, task, State.CANCELLED, event.title or f"{event.key} was closed")
        else:
            wake_if_answered(draft, task)
    if not handlers:
        follow_up(draft, event, next(draft.find(Task, key=about, newest=True, limit=1), None))


def follow_up(draft: Draft, event: Event, earlier: Task | None) -> None:
    """Open the task, if any, that an event which nobody handles calls for."""
    if not (event.effect is Effect.OPEN or (event.effect is Effect.FOLLOW and earlier)):
        return
    task = Task(
        id=new_id(),
        title=event.title or (f"Follow-up: {earlier.title.removeprefix('Follow-up: ')}" if earlier else event.key),
        role=earlier.role if earlier else event.role,
        priority=min(9, max(1, event.priority)),
        owner=event.source,
        key=event.key,
        since=event.seq - 1,
        follows=earlier.id if earlier else "",
    )
    try:
        backlog.add(draft, task)
    except BadInput as error:
        notice.raise_(draft, f"The event {event.path} opened no task. {error}")


def wake_if_answered(draft: Draft, task: Task) -> Task:
    if task.state is not State.BLOCKED or task.wait == APPROVAL:
        return task
    if events := unseen(draft, task):
        return backlog.reopen(draft, task, f"woken by {events[-1].key}")
    if task.wait.startswith(TASK_KEY):
        other = draft.get(Task, task.wait.removeprefix(TASK_KEY))
        if other is None or other.state not in UNFINISHED:
            ending = f"{other.state} ({other.title}). {other.reason}" if other else "gone."
            task = backlog.note(draft, task, DISPATCHER, f"The task that you waited for, {task.wait}, is {ending}")
            draft.describe(DISPATCHER, f"wake {task.id}: {task.wait} has ended")
            return backlog.reopen(draft, task, f"woken by {task.wait}")
    return task


def next_deadline(snapshot: Snapshot) -> datetime | None:
    key = snapshot.first_key(Task, ("until:", "until:~"))
    return datetime.fromisoformat(key.removeprefix("until:")) if key else None


def settle(draft: Draft) -> None:
    for event in list(draft.find(Event, state=NEW)):  # committed by hand
        draft.describe(DISPATCHER, f"event {event.key}")
        _route(draft, draft.put(replace(event, state=ROUTED, seq=draft.last_seq(Event) + 1)))
    for task in list(draft.find(Task, key=(f"wait:{TASK_KEY}", f"wait:{TASK_KEY}~"))):
        wake_if_answered(draft, task)
    for task in list(draft.find(Task, key=("until:", f"until:{stamp(draft.now)}"))):
        task = backlog.note(draft, task, DISPATCHER, f"The deadline passed and nothing came for {task.wait}.")
        backlog.reopen(draft, task, "woken by its deadline")
        draft.describe(DISPATCHER, f"wake {task.id}: its deadline passed")
