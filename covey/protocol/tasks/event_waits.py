"""What wakes a blocked task: events, deadlines and the end of another task."""

import re
from contextlib import suppress
from datetime import datetime

from msgspec.structs import replace

from covey.errors import BadFile, BadInput
from covey.protocol.alerts import notice
from covey.protocol.formats.text import fold, new_id, one_line, tidy
from covey.protocol.formats.times import stamp
from covey.protocol.isolation import alone
from covey.protocol.layout import AUTHOR, DISPATCHER
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import backlog, delegation, dependencies
from covey.protocol.tasks.event import NEW, ROUTED, Effect, Event, readable_key
from covey.protocol.tasks.task import APPROVAL, TASK_KEY, UNFINISHED, State, Task

MAX_KEY = 200
_AUTHORS_OWN = {AUTHOR: AUTHOR, "author": AUTHOR, APPROVAL: APPROVAL}
"""Waits that no event can end, by their spellings."""


def valid_key(text: str) -> str:
    key = tidy(text).strip()
    if not key or len(key) > MAX_KEY or key != one_line(key, MAX_KEY):
        raise BadInput(f"A key is one line of 1 to {MAX_KEY} characters.", "For example: zammad:ticket:4711")
    return key.lower() if re.match(r"(?i)(github|gitea|zammad|task):", key) else _AUTHORS_OWN.get(fold(key), key)


def unseen(snapshot: Snapshot, task: Task) -> list[Event]:
    """Events about the task, or about what it waits for, that came after it and that no committed turn of it saw."""
    found = []
    for key in {task.key, task.wait} - {"", *_AUTHORS_OWN}:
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
    title = one_line(event.title)
    body = backlog.clean(event.body)
    event = draft.put(
        replace(event, key=valid_key(event.key), title=title, body=f"{body}\n" if body else "", state=ROUTED)
    )
    draft.describe(DISPATCHER, f"event {event.key}")
    _route(draft, event)
    return True


def _route(draft: Draft, event: Event) -> None:
    if event.key in _AUTHORS_OWN:
        return
    about = f"about:{event.key}"
    if event.effect is Effect.CANCEL:
        _cancel_about(draft, event)
    handlers = list(draft.find(Task, key=about, state=UNFINISHED))
    for task in handlers:
        wake_if_answered(draft, task)
    if not any(_can_take(task, event) for task in handlers):
        latest = draft.find(Task, key=about, newest=True, limit=20)
        follow_up(draft, event, next((task for task in latest if _can_take(task, event)), None))


def _cancel_about(draft: Draft, event: Event) -> None:
    """A task that has ended may have left delegated work behind."""
    for id in [task.id for task in draft.find(Task, key=f"about:{event.key}") if task.key == event.key]:
        task = draft.get(Task, id)
        if task and backlog.may_move(task, State.CANCELLED):
            backlog.move(draft, task, State.CANCELLED, event.title or f"{event.key} was closed")
        elif task:
            backlog.cancel_delegated(draft, task)


def _can_take(task: Task, event: Event) -> bool:
    """A task that only waits for another's ticket can neither read nor answer it."""
    return not event.ref or readable_key(task) == event.key


def follow_up(draft: Draft, event: Event, earlier: Task | None) -> None:
    """Open the task, if any, that an event which nobody handles calls for."""
    if not (event.effect is Effect.OPEN or (event.effect is Effect.FOLLOW and earlier)):
        return
    missed = [each.seq for each in unseen(draft, earlier) if each.key == event.key] if earlier else []
    task = Task(
        id=new_id(),
        title=event.title or (f"Follow-up: {earlier.title.removeprefix('Follow-up: ')}" if earlier else event.key),
        role=earlier.role if earlier and draft.team.name(earlier.role) else event.role,
        priority=min(9, max(1, event.priority)),
        owner=event.source,
        key=event.key,
        since=min([event.seq, *missed]) - 1,
        follows=earlier.id if earlier else "",
        approval=bool(earlier and earlier.approval),
    )
    try:
        backlog.add(draft, task)
    except BadInput as error:
        notice.raise_(draft, f"The event {event.path} opened no task. {error}")


def pass_on_unseen(draft: Draft, task: Task) -> None:
    """The events that a finished task never saw open linked tasks, unless another task has them."""
    for key, event in {event.key: event for event in reversed(unseen(draft, task))}.items():
        if not draft.count(Task, key=f"about:{key}", state=UNFINISHED):
            follow_up(draft, replace(event, effect=Effect.FOLLOW), task)


def wake_if_answered(draft: Draft, task: Task) -> Task:
    if task.state is not State.BLOCKED or task.wait == APPROVAL:
        return task
    events = unseen(draft, task)
    if events:
        return backlog.reopen(draft, task, f"woken by {events[-1].key}")
    if not task.wait.startswith(TASK_KEY):
        return task
    if dependencies.Cycles(draft).through(task):
        return _ask_author(draft, task, f"It waits for {task.wait}, which in turn waits for it.")
    return _wake_if_ended(draft, task)


def _wake_if_ended(draft: Draft, task: Task) -> Task:
    """The awaited task's end wakes this one only once. Otherwise a role that blocks on it again would run for ever."""
    other = draft.get(Task, task.wait.removeprefix(TASK_KEY))
    if other and other.state in UNFINISHED:
        return task
    state = other.state.value if other else "gone"
    end = delegation.end_mark(other) if other else f"{task.wait}/{state}"
    if end not in task.seen:
        said = f"The task that you waited for, {task.wait}, is {state}"
        if other and not dependencies.are_separate_matters(draft, task, other):
            task = backlog.note(draft, task, DISPATCHER, f"{said}: {other.title}. {other.reason}")
        else:
            task = backlog.note(draft, task, DISPATCHER, f"{said}.")
        draft.describe(DISPATCHER, f"wake {task.id}: {task.wait} is {state}")
        return backlog.reopen(draft, task, f"woken by {task.wait}", seen=(*task.seen, end))
    if other and other.state is State.FAILED:
        return task  # the author is shown the failure, and a retry ends this wait
    return _ask_author(draft, task, f"It waits again for {task.wait}, which is {state}.")


def _ask_author(draft: Draft, task: Task, why: str) -> Task:
    draft.describe(DISPATCHER, f"task {task.id} needs the author. {why}")
    return backlog.save(draft, task, why, wait=AUTHOR, reason=f"{why} How should it go on?")


def next_deadline(snapshot: Snapshot) -> datetime | None:
    key = snapshot.first_key(Task, ("until:", "until:~"))
    return datetime.fromisoformat(key.removeprefix("until:")) if key else None


def _follow_cancellations(draft: Draft) -> None:
    """Cancel the delegated work of tasks that were marked as cancelled with git alone."""
    commits = draft.foreign()
    if not commits:
        return
    children = list(draft.find(Task, key=("parent:", "parent:~"), state=(*UNFINISHED, State.FAILED)))
    above = {task.id: task for child in children for task in dependencies.ancestors(draft, child)}
    for task in above.values():
        if task.state is State.CANCELLED and task.path.isprintable():
            with suppress(BadFile):
                before = Task.parse(task.path, draft.blob(f"{commits[-1].oid}^:{task.path}") or b"")
                if before.state is not State.CANCELLED:
                    draft.describe(DISPATCHER, f"cancel what task {task.id} delegated")
                    backlog.cancel_delegated(draft, task)


def apply_rules(draft: Draft) -> None:
    _follow_cancellations(draft)
    for event in list(draft.find(Event, state=NEW)):  # committed by hand
        with alone(draft, event):
            draft.describe(DISPATCHER, f"event {event.key}")
            with suppress(BadInput):
                event = replace(event, key=valid_key(event.key))
            _route(draft, draft.put(replace(event, state=ROUTED, seq=draft.last_seq(Event) + 1)))
    for task in list(draft.find(Task, key=(f"wait:{TASK_KEY}", f"wait:{TASK_KEY}~"))):
        with alone(draft, task):
            _wake_if_ended(draft, task)
    for task in list(draft.find(Task, key=("until:", f"until:{stamp(draft.now)}"))):
        with alone(draft, task):
            task = backlog.note(draft, task, DISPATCHER, f"The deadline passed and nothing came for {task.wait}.")
            backlog.reopen(draft, task, "woken by its deadline")
            draft.describe(DISPATCHER, f"wake {task.id}: its deadline passed")
