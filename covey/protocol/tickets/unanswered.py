"""What an open ticket calls for, by its present state and whatever was delivered before."""

from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks.event import Effect, Event, event_id
from covey.protocol.tasks.task import UNFINISHED, State, Task
from covey.protocol.tickets.content import SendPurpose
from covey.protocol.tickets.outbox import UNSENT, Outgoing, Stage

_STILL_WAITS = "The last turn on this ticket ended without a reply, a filing or a hand-over. The customer still waits."


class CustomerPost(NamedTuple):
    """Something that the customer wrote, and that no person has answered."""

    event: Event
    ref: str
    at: datetime
    later_replies: tuple[str, ...]
    """The ids of the team's replies that stand after it."""


class OpenTicket(NamedTuple):
    key: str
    posts: list[CustomerPost]


def waiting(snapshot: Snapshot, ticket: OpenTicket) -> list[CustomerPost]:
    return [post for post in ticket.posts if not any(_answers(snapshot, id, post) for id in post.later_replies)]


def _answers(snapshot: Snapshot, reply: str, post: CustomerPost) -> bool:
    """A later reply need not be the answer: the two may have crossed, or have come together in a merge."""
    message = snapshot.get(Outgoing, reply)
    if message is None:
        return True
    if message.reading.posts:
        return post.ref in message.reading.posts
    return post.at.replace(microsecond=0) <= message.created


def events(snapshot: Snapshot, ticket: OpenTicket) -> list[Event]:
    """The events to store, so that a task has each of the customer's posts that is still unanswered."""
    posts = waiting(snapshot, ticket)
    new = [post.event for post in posts if not snapshot.get(Event, post.event.id)]
    if new or not posts or _is_in_hand(snapshot, ticket.key):
        return new
    last = posts[-1].event
    cause = _why_let_go(snapshot, ticket.key)
    again = _again(snapshot, last, cause) if cause else []
    if not again and _was_passed_over(snapshot, ticket.key, posts[-1]):
        return _again(snapshot, replace(last, body=f"{_STILL_WAITS}\n\n{last.body}".strip()), "silence")
    return again


def _again(snapshot: Snapshot, event: Event, cause: str) -> list[Event]:
    """The event once more, but only once for each cause."""
    again = replace(event, id=event_id(event.source, f"{event.id} again after {cause}"))
    return [] if snapshot.get(Event, again.id) else [again]


def _tasks(snapshot: Snapshot, key: str) -> list[Task]:
    """The newest first, without those that only wait for the ticket."""
    return [task for task in snapshot.find(Task, key=f"about:{key}", newest=True, limit=20) if task.key == key]


def _is_in_hand(snapshot: Snapshot, key: str) -> bool:
    """A task that waits for the customer does nothing for one who is waiting too."""
    tasks = [task for task in _tasks(snapshot, key) if task.state in UNFINISHED]
    has_task = any((task.state, task.wait) != (State.BLOCKED, key) for task in tasks)
    return has_task or bool(snapshot.count(Outgoing, key=f"key:{key}", state=UNSENT))


def _last_message(snapshot: Snapshot, key: str) -> Outgoing | None:
    return next(snapshot.find(Outgoing, key=f"key:{key}", newest=True, limit=1), None)


def _was_passed_over(snapshot: Snapshot, key: str, post: CustomerPost) -> bool:
    """Whether the role did nothing about the post. What the author has cancelled stays cancelled."""
    tasks = _tasks(snapshot, key)
    if not tasks or tasks[0].state is State.CANCELLED:
        return False
    messages = snapshot.find(Outgoing, key=f"key:{key}", newest=True, limit=20)
    last = next((each for each in messages if each.purpose is not SendPurpose.NOTE), None)
    return last is None or not _answers(snapshot, last.id, post)


def _why_let_go(snapshot: Snapshot, key: str) -> str:
    """What told the team that the ticket was over. Each such cause gives one new task, so none can start a loop."""
    latest = snapshot.find(Event, key=f"key:{key}", newest=True, limit=20)
    last = next((event for event in latest if event.effect is not Effect.WAKE), None)
    if last and last.effect is Effect.CANCEL:
        return last.id
    message = _last_message(snapshot, key)
    if message and message.ended_ticket:
        return message.id
    return "" if _tasks(snapshot, key) else "no task"


def is_left_to_people(snapshot: Snapshot, ticket: OpenTicket) -> bool:
    """Whether the customer waits, although the role or the author has decided that the team is finished."""
    if not waiting(snapshot, ticket) or _is_in_hand(snapshot, ticket.key):
        return False
    tasks = _tasks(snapshot, ticket.key)
    if not tasks or tasks[0].state is State.FAILED:  # that is shown already
        return False
    message = _last_message(snapshot, ticket.key)
    if message and (message.task, message.state) == (tasks[0].id, Stage.SENT):
        return not (message.is_draft or message.purpose is SendPurpose.FILING)
    return True


def as_new(snapshot: Snapshot, ended: Event, occasion: str) -> Event:
    """A ticket can end again before its time of change has moved on. The event must then count once more."""
    if snapshot.get(Event, ended.id):
        return replace(ended, id=event_id(ended.source, f"{ended.id} {occasion}"))
    return ended
