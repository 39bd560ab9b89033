"""What roles want to send to outside systems. It is committed with their turn, and sent afterwards."""

from datetime import datetime, timedelta
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from covey.protocol.alerts.notice import Notice
from covey.protocol.formats.text import new_id, quoted
from covey.protocol.layout import DISPATCHER, LEDGER
from covey.protocol.record import Facets, Record
from covey.protocol.settings.role import SendMode
from covey.protocol.settings.sources import SourceKind, connected
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import backlog
from covey.protocol.tasks.event import Effect, Event
from covey.protocol.tasks.task import APPROVAL, State, Task
from covey.protocol.team import holds
from covey.protocol.turns.turn import Result, Turn

if TYPE_CHECKING:
    from covey.protocol.turns.outcome import TurnOutcome

MAX_ATTEMPTS = 3
_PATIENCE = timedelta(minutes=5)
DRAFT_HEADING = "Draft reply (not sent to the customer):"


class Stage(StrEnum):
    HELD = "held"
    """Its turn awaits the author's approval."""
    QUEUED = "queued"
    SENDING = "sending"
    """A dispatcher has claimed it. Only the outside system knows whether it arrived."""
    SENT = "sent"
    FAILED = "failed"
    CANCELLED = "cancelled"


DUE = (Stage.QUEUED, Stage.SENDING)
UNSENT = (Stage.HELD, *DUE, Stage.FAILED)


class Outgoing(Record, frozen=True, kw_only=True):
    key: str
    source: str = ""
    task: str
    turn: str
    state: Stage
    internal: bool = False
    since: int = 0
    """The last event before it."""
    claim: str = ""
    """New with each attempt."""
    attempts: int = 0
    reason: str = ""
    wait: str = ""
    """What its task waits for once it is approved, with `until`."""
    until: datetime | None = None

    folder = f"{LEDGER}/outbox"

    def facets(self) -> Facets:
        return Facets(self.state, title=self.key, keys=(f"task:{self.task}", f"key:{self.key}"))


def has_notes(key: str) -> bool:
    """Whether the system can keep a text from the customer's eyes."""
    return key.startswith(f"{SourceKind.ZAMMAD}:")


def mode(snapshot: Snapshot, role: str, key: str) -> SendMode:
    """What becomes of a role's replies. Where a draft would be public, it waits for approval instead."""
    found = snapshot.team.find(role)
    asked = found.send if found else SendMode.DRAFT
    return SendMode.APPROVAL if asked is SendMode.DRAFT and not has_notes(key) else asked


def gated(snapshot: Snapshot, turn: Turn, task: Task | None, outcome: "TurnOutcome", guarded: bool) -> "TurnOutcome":
    """A turn whose messages need approval ends as a proposal, and its report shows them."""
    sends = outcome.effects.sends
    if not (sends and task and outcome.result in (Result.DONE, Result.BLOCKED, Result.PROPOSED)):
        return outcome
    asks = mode(snapshot, turn.role, task.key) is SendMode.APPROVAL and not all(send.internal for send in sends)
    if not (asks or guarded or outcome.result is Result.PROPOSED):
        return outcome
    shown = [f"{'Internal note' if send.internal else 'Reply'} for {task.key}:\n{quoted(send.text)}" for send in sends]
    return replace(outcome, result=Result.PROPOSED, remark="\n\n".join(filter(None, [*shown, outcome.remark])))


def post(draft: Draft, turn: Turn, task: Task, outcome: "TurnOutcome") -> None:
    """Store what the role wrote for the outside system, in the commit that closes its accepted turn."""
    held = turn.state is Result.PROPOSED
    source = connected(draft.team.config.sources, task.key, task.owner)
    for send in outcome.effects.sends:
        is_draft = not send.internal and mode(draft, turn.role, task.key) is SendMode.DRAFT
        message = Outgoing(
            id=new_id(12),
            key=task.key,
            source=source.name if source else "",
            task=task.id,
            turn=turn.id,
            state=Stage.HELD if held else Stage.QUEUED,
            internal=send.internal or is_draft,
            since=draft.last_seq(Event),
            body=f"{DRAFT_HEADING}\n\n{send.text}" if is_draft else send.text,
        )
        draft.put(replace(message, wait=outcome.wait, until=outcome.until) if held else message)


def _held(snapshot: Snapshot, task: Task) -> list[Outgoing]:
    return [each for each in snapshot.find(Outgoing, state=Stage.HELD, key=f"task:{task.id}") if each.turn == task.turn]


def holds_reply(snapshot: Snapshot, task: Task) -> bool:
    return any(not message.internal for message in _held(snapshot, task))


def release(draft: Draft, task: Task) -> Task | None:
    """Queue what the author approved. Returns the task if its turn had asked to block it."""
    held = _held(draft, task)
    for message in held:
        draft.put(replace(message, state=Stage.QUEUED))
    if not (held and held[0].wait):
        return None
    return backlog.save(draft, task, f"approved; waiting for {held[0].wait}", wait=held[0].wait, until=held[0].until)


def move(draft: Draft, message: Outgoing, stage: Stage, reason: str = "", **changes: Any) -> Outgoing:
    """A failure shows in `covey status` until the message moves on."""
    draft.describe(DISPATCHER, f"reply {message.id} to {message.key}: {stage}")
    told = draft.get(Notice, message.id)
    if told:
        draft.write(told.path, None)
    if stage is Stage.FAILED:
        remedy = f"`covey outbox --retry {message.id}` tries again."
        draft.put(Notice(id=message.id, body=f"The reply to {message.key} was not sent. {reason} {remedy}"))
    return draft.put(replace(message, state=stage, reason=reason, **changes))


def obsolete(snapshot: Snapshot, message: Outgoing) -> str:
    """Why the message must not go out any more, or nothing."""
    task = snapshot.get(Task, message.task)
    if task is None or task.state is State.CANCELLED:
        return "Its task was cancelled."
    proposed = task.state is State.BLOCKED and task.wait == APPROVAL and task.turn == message.turn
    if message.state is Stage.HELD and not proposed:
        return "It was not approved."
    for event in snapshot.find(Event, key=f"key:{message.key}", newest=True):
        if event.seq <= message.since:
            break
        if event.effect is Effect.CANCEL:
            return f"{event.title}."
    return ""


def apply_rules(draft: Draft) -> None:
    """Cancel obsolete messages. One that is being sent may have arrived, so only its sender can cancel it."""
    for message in list(draft.find(Outgoing, state=(Stage.HELD, Stage.QUEUED, Stage.FAILED))):
        why = obsolete(draft, message)
        if why:
            move(draft, message, Stage.CANCELLED, why)


def is_paused(snapshot: Snapshot, message: Outgoing) -> bool:
    """Whether the author has paused the team, or the role that wrote it."""
    paused = {hold.role for hold in holds.active(snapshot) if hold.why is holds.HoldReason.PAUSED}
    turn = snapshot.get(Turn, message.turn) if paused else None
    return holds.EVERYONE in paused or bool(turn and turn.role in paused)


def overdue(snapshot: Snapshot) -> list[Outgoing]:
    waiting = snapshot.find(Outgoing, state=DUE, limit=10)
    return [each for each in waiting if snapshot.now - each.created > _PATIENCE and not is_paused(snapshot, each)]


def due(snapshot: Snapshot) -> list[Outgoing]:
    """The first message for each ticket, so that those for one ticket arrive in order."""
    firsts: dict[str, Outgoing] = {}
    for message in snapshot.find(Outgoing, state=DUE):
        firsts.setdefault(message.key, message)
    return [message for message in firsts.values() if not is_paused(snapshot, message)]
