"""Giving a reply back to its role, because the customer has written again or it can no longer be sent as it is."""

from msgspec.structs import replace

from covey.protocol.layout import DISPATCHER
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import backlog, event_waits
from covey.protocol.tasks.event import Effect, Event, event_id
from covey.protocol.tasks.task import UNFINISHED, State, Task
from covey.protocol.tickets import outbox
from covey.protocol.tickets.content import SendPurpose
from covey.protocol.tickets.outbox import UNCLAIMED, Outgoing, Stage

WRITTEN_AGAIN = "The customer has written again."


def give_back(draft: Draft, message: Outgoing, why: str) -> None:
    """Cancel the message with what else its turn left unsent, and see to it that a task takes the ticket up again."""
    outbox.move(draft, message, Stage.CANCELLED, why)
    for other in list(draft.find(Outgoing, state=UNCLAIMED, key=f"task:{message.task}")):
        if other.turn == message.turn:
            outbox.move(draft, other, Stage.CANCELLED, why)
    task = _unfinished(draft, message.key)
    if task is None and not _has_had_another_turn(draft, message):
        event_waits.receive(draft, _reminder(draft, message))
        task = _unfinished(draft, message.key)
    if task is None:
        return
    task = backlog.note(draft, task, DISPATCHER, f"The {message.noun} of turn {message.turn} was not sent. {why}")
    if task.state is State.BLOCKED and task.turn == message.turn:
        from covey.protocol.tasks import answers

        approval = answers.still_needs_approval(draft, task)
        backlog.reopen(draft, task, f"its {message.noun} was held back", approval=approval)


def _unfinished(snapshot: Snapshot, key: str) -> Task | None:
    return next((task for task in snapshot.find(Task, key=f"about:{key}", state=UNFINISHED) if task.key == key), None)


def _has_had_another_turn(snapshot: Snapshot, message: Outgoing) -> bool:
    """A later turn has read the ticket without this message, and has answered for itself."""
    tasks = snapshot.find(Task, key=f"about:{message.key}", newest=True, limit=20)
    latest = next((task for task in tasks if task.key == message.key), None)
    return latest is not None and latest.turn != message.turn


def _reminder(snapshot: Snapshot, message: Outgoing) -> Event:
    """The ticket's latest event once more, to open a task. Its post is shown as new, so it must not have an answer."""
    sent = snapshot.find(Outgoing, key=f"key:{message.key}", state=Stage.SENT, newest=True, limit=20)
    answered = {ref for each in sent if each.purpose is SendPurpose.REPLY for ref in each.reading.posts}
    events = snapshot.find(Event, key=f"key:{message.key}", newest=True, limit=20)
    said = next((event for event in events if event.effect is not Effect.CANCEL), None)
    new = Event(id=event_id(message.source, f"{message.id} given back"), key=message.key, source=message.source)
    if said:
        new = replace(new, title=said.title, role=said.role, priority=said.priority)
    if said and said.ref not in answered:
        new = replace(new, body=said.body, ref=said.ref)
    return replace(new, effect=Effect.OPEN)


def apply_rules(draft: Draft) -> None:
    """A message that is being sent may have arrived, so only its sender can give it back."""
    for id in [message.id for message in draft.find(Outgoing, state=UNCLAIMED) if message.can_be_outdated]:
        message = draft.get(Outgoing, id)
        task = draft.get(Task, message.task) if message else None
        if message and task and message.state in UNCLAIMED:
            unseen = event_waits.unseen(draft, task)
            if any(_is_customers(event, message) for event in unseen):
                give_back(draft, message, WRITTEN_AGAIN)


def _is_customers(event: Event, message: Outgoing) -> bool:
    """A ticket's post that only wakes is one that a person has answered. Its sender sees to that."""
    if (event.key, event.source) != (message.key, message.source):
        return False
    if event.ref:
        return event.effect is Effect.OPEN and event.ref not in message.reading.posts
    return bool(event.body)
