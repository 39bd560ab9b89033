"""Giving a published change more work: for review comments, failed CI and conflicts."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

from msgspec.structs import replace

from covey.protocol.formats.text import listed, new_id, one_line, quoted
from covey.protocol.layout import AUTHOR, DISPATCHER
from covey.protocol.projects import changes
from covey.protocol.projects.change import ChangeState, ProjectChange
from covey.protocol.pulls import pull_request
from covey.protocol.pulls.description import turns_of
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import backlog, event_waits
from covey.protocol.tasks.event import Event
from covey.protocol.tasks.task import UNFINISHED, State, Task

MOST_CI_ROUNDS = 3
_MOST_REPAIRS = 2
_MOST_IN_A_DAY = 10
"""A program with a person's account may comment on each push."""
_ANSWERED = "What you say when you are done is posted on the pull request."


def implementer(snapshot: Snapshot, change: ProjectChange) -> str:
    """The role that has changed the most files. Nothing, which means the lead, if it has left the team."""
    changed = Counter[str]()
    for turn in turns_of(snapshot, change):
        if snapshot.team.name(turn.role):
            changed[turn.role] += turn.changed
    return changed.most_common(1)[0][0] if changed else ""


def change_about(snapshot: Snapshot, key: str) -> ProjectChange | None:
    """The open change that works on an issue."""
    for task in snapshot.find(Task, key=f"about:{key}", newest=True):
        change = snapshot.get(ProjectChange, task.change) if task.key == key else None
        if change and change.state is ChangeState.OPEN:
            return change
    return None


def is_being_worked_on(snapshot: Snapshot, key: str) -> bool:
    unfinished = snapshot.find(Task, key=f"about:{key}", state=(*UNFINISHED, State.FAILED))
    return any(task.key == key for task in unfinished) or change_about(snapshot, key) is not None


def for_comments(draft: Draft, change: ProjectChange | None, events: Sequence[Event]) -> bool:
    """Returns whether any was new."""
    order = f"People with write access have commented. Change what they ask for, or say why not. {_ANSWERED}"
    return _wake(draft, change, events, "Answer the comments", order)


def for_failed_ci(draft: Draft, change: ProjectChange, events: Sequence[Event]) -> bool:
    order = f"CI fails on this change. Fix the cause. If it lies elsewhere, change nothing and say so. {_ANSWERED}"
    return _wake(draft, change, events, "Fix CI", order)


def for_conflicts(draft: Draft, change: ProjectChange, other: str) -> None:
    """`other` says what was merged in."""
    order = (
        f"covey has merged {other} into this change, and these files conflict: {listed(change.conflicts, 50)}.\n"
        "Make each keep what both sides meant, and remove the conflict markers. This change's side comes first. "
        "A file without markers is binary, or one side has deleted or renamed it: keep it, replace it or delete it."
    )
    task = _add(draft, change, "Resolve conflicts", order, urgent=True)
    draft.put(replace(pull_request.of_change(draft, change), resolver=task.id))


def for_failed_tests(draft: Draft, change: ProjectChange, failure: str) -> None:
    order = (
        "Since the last merge into this change, tests fail that pass on the base. They are yours to repair, "
        f"although they fail before you begin.\n\n{quoted(failure)}"
    )
    task = _add(draft, change, "Fix the tests after a merge", order, urgent=True)
    pull = pull_request.of_change(draft, change)
    draft.put(replace(pull, repairs=pull.repairs + 1))
    if pull.repairs >= _MOST_REPAIRS:
        why = (
            f"Change {change.id} still fails its tests after a merge and {pull.repairs} repairs. Shall it go on? "
            f"`covey change publish {change.id}` pushes it as it is."
        )
        backlog.save(draft, task, why, state=State.BLOCKED, wait=AUTHOR, reason=why)


def cancel_resolving(draft: Draft, change: ProjectChange) -> None:
    task = draft.get(Task, pull_request.of_change(draft, change).resolver)
    if task and backlog.may_move(task, State.CANCELLED):
        backlog.move(draft, task, State.CANCELLED, "the merge was dropped")


def _wake(draft: Draft, change: ProjectChange | None, events: Sequence[Event], what: str, order: str) -> bool:
    """The events have one key. A task that is about it gets them; otherwise the change gets a new task."""
    since = draft.last_seq(Event)
    new = [event for event in events if event_waits.receive(draft, event)]
    if not new:
        return False
    key = new[0].key
    handlers = [task for task in draft.find(Task, key=f"about:{key}", newest=True, limit=20) if task.key == key]
    if any(task.state in UNFINISHED for task in handlers):
        return True
    if handlers and handlers[0].state is State.FAILED:
        backlog.reopen(draft, handlers[0], f"woken by {key}")
    elif change:
        task = _add(draft, change, what, order, key=key, since=since, owner=new[0].source)
        if len([each for each in handlers if draft.now - each.created < timedelta(days=1)]) >= _MOST_IN_A_DAY:
            why = f"Comments have woken change {change.id} {_MOST_IN_A_DAY} times in a day. Shall it go on?"
            backlog.save(draft, task, why, state=State.BLOCKED, wait=AUTHOR, reason=why)
    return True


def _add(
    draft: Draft,
    change: ProjectChange,
    what: str,
    order: str,
    *,
    key: str = "",
    since: int = 0,
    owner: str = DISPATCHER,
    urgent: bool = False,
) -> Task:
    tasks = changes.tasks_of(draft, change)
    task = Task(
        id=new_id(),
        title=one_line(f"{what}: {change.title}", backlog.MAX_TITLE),
        body=order,
        role=implementer(draft, change),
        priority=max(1, tasks[0].priority - 1) if tasks else 4,
        approval=bool(tasks and tasks[0].approval),
        project=change.project,
        change=change.id,
        key=key,
        since=since,
        owner=owner,
        urgent=urgent,
    )
    return backlog.add(draft, task)
