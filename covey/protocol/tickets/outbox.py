"""What roles want to send to outside systems. It is committed with their turn, and sent afterwards."""

from datetime import datetime, timedelta
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from covey.protocol import format_version
from covey.protocol.alerts.notice import Notice
from covey.protocol.formats.text import new_id, quoted
from covey.protocol.formats.times import stamp
from covey.protocol.layout import DISPATCHER, LEDGER
from covey.protocol.record import Facets, Record
from covey.protocol.settings.role import SendMode
from covey.protocol.settings.sources import SourceKind, connected
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import backlog
from covey.protocol.tasks.event import Effect, Event
from covey.protocol.tasks.task import APPROVAL, State, Task
from covey.protocol.team import holds
from covey.protocol.tickets.content import MessageContent, SendPurpose, TicketFiling, TicketReading
from covey.protocol.turns.turn import Result, Turn

if TYPE_CHECKING:
    from covey.protocol.turns.outcome import Send, TurnOutcome

MAX_ATTEMPTS = 3
MAX_REPLY_CHARS = 60_000
"""GitHub takes 65,536 in a comment."""
PULL_KEY = "change:"
"""Starts the key of a pull request that is to be opened. The service that publishes changes sends those."""
_PATIENCE = timedelta(minutes=5)
_BULK_REPLIES = 3
_BULK_SPAN = timedelta(days=3)
"""So many replies go unasked to one address whose mail a program may have written, in this time."""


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
UNCLAIMED = (Stage.HELD, Stage.QUEUED, Stage.FAILED)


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
    purpose: SendPurpose = SendPurpose.MESSAGE
    is_draft: bool = False
    """It only becomes a note, for a person to act on."""
    after: str = ""
    """The reply that must have gone out first: a ticket is not closed on an answer that never left."""
    sealed: str = ""
    """Its content, if that may name a customer. Otherwise the content is `body` and the next three fields."""
    filing: TicketFiling | None = None
    unedited: str = ""
    lesson: str = ""
    corrects: str = ""
    """The role whose text the author has edited."""
    reading: TicketReading = TicketReading()
    sent: datetime | None = None
    ended_ticket: bool = False
    """It closed the ticket or gave it away."""

    folder = f"{LEDGER}/outbox"

    def facets(self) -> Facets:
        keys = [f"task:{self.task}", f"key:{self.key}"]
        if self.sent:
            keys.append(f"sent:{stamp(self.sent)}")
        if self.corrects:
            keys.append(f"corrects:{self.corrects}")
        if self.reading.bulk_address and self.is_answer:
            keys.append(f"bulk:{self.reading.bulk_address}")
        return Facets(self.state, title=self.key, keys=tuple(keys))

    @property
    def noun(self) -> str:
        if self.key.startswith(PULL_KEY):
            return "pull request"
        if self.purpose is SendPurpose.MESSAGE:
            return "note" if self.internal else "reply"
        return "draft" if self.is_draft and self.purpose is SendPurpose.REPLY else self.purpose.value

    @property
    def is_answer(self) -> bool:
        """Whether it is a role's reply that reaches the customer."""
        return self.purpose is SendPurpose.REPLY and not self.is_draft

    @property
    def can_be_outdated(self) -> bool:
        """Whether a new message from the customer makes it unfit to go out."""
        return self.purpose in (SendPurpose.REPLY, SendPurpose.FILING) and not self.is_draft

    @property
    def plain_content(self) -> MessageContent:
        return MessageContent(text=self.body, filing=self.filing, unedited=self.unedited, lesson=self.lesson)


def has_notes(key: str) -> bool:
    """Whether the system is a help desk: it can keep a text from the customer's eyes, and its texts are private."""
    return key.startswith(f"{SourceKind.ZAMMAD}:")


def mode(snapshot: Snapshot, role: str, key: str) -> SendMode:
    """What becomes of a role's replies. Where a draft would be public, it waits for approval instead."""
    found = snapshot.team.find(role)
    asked = found.send if found else SendMode.DRAFT
    return SendMode.APPROVAL if asked is SendMode.DRAFT and not has_notes(key) else asked


def _acts(message: "Outgoing | Send") -> bool:
    """Whether it does more than leave a note."""
    return not message.internal or message.purpose in (SendPurpose.FILING, SendPurpose.HAND_OVER)


def _caution(snapshot: Snapshot, outcome: "TurnOutcome") -> str:
    """Why a person must see the reply first. This is what keeps two programs from answering each other for ever."""
    reading = outcome.reading
    if all(send.purpose is not SendPurpose.REPLY for send in outcome.effects.sends):
        return ""
    if reading.caution or not reading.bulk_address:
        return reading.caution
    earlier = snapshot.find(Outgoing, key=f"bulk:{reading.bulk_address}", newest=True, limit=20)
    lately = [each for each in earlier if snapshot.now - each.created < _BULK_SPAN]
    if len([each for each in lately if each.state is not Stage.CANCELLED]) < _BULK_REPLIES:
        return ""
    return f"The mail may come from a program, and its address has had {_BULK_REPLIES} replies lately."


def _shown(send: "Send", key: str) -> str:
    what = send.purpose.value.capitalize()
    if send.sealed:
        return f"{what} for {key}: sealed."
    return f"{what} for {key}:\n{quoted(str(MessageContent(text=send.text, filing=send.filing)))}"


def gated(snapshot: Snapshot, turn: Turn, task: Task | None, outcome: "TurnOutcome", guarded: bool) -> "TurnOutcome":
    """A turn whose messages need approval ends as a proposal, and its report names them."""
    sends = outcome.effects.sends
    if not (sends and task and outcome.result in (Result.DONE, Result.BLOCKED, Result.PROPOSED)):
        return outcome
    how = mode(snapshot, turn.role, task.key)
    caution = _caution(snapshot, outcome) if how is not SendMode.DRAFT else ""
    asks = how is SendMode.APPROVAL and any(map(_acts, sends))
    if not (asks or caution or guarded or outcome.result is Result.PROPOSED):
        return outcome
    remarks = [caution, *(_shown(send, task.key) for send in sends), outcome.remark]
    return replace(outcome, result=Result.PROPOSED, remark="\n\n".join(filter(None, remarks)))


def put(draft: Draft, message: Outgoing) -> None:
    """covey 0.1.0 would take a sealed message or a filing for an empty reply, and send that."""
    if message.sealed or message.filing:
        format_version.require_newest(draft)
    draft.put(message)


def post(draft: Draft, turn: Turn, task: Task, outcome: "TurnOutcome") -> None:
    """Store what the role wrote for the outside system, in the commit that closes its accepted turn."""
    held = turn.state is Result.PROPOSED
    source = connected(draft.team.config.sources, task.key, task.owner)
    reply = ""
    # Filing comes last, since it may close the ticket.
    for send in sorted(
        outcome.effects.sends, key=lambda each: each.purpose in (SendPurpose.FILING, SendPurpose.HAND_OVER)
    ):
        is_draft = _acts(send) and mode(draft, turn.role, task.key) is SendMode.DRAFT
        message = Outgoing(
            id=new_id(12),
            key=task.key,
            source=source.name if source else "",
            task=task.id,
            turn=turn.id,
            state=Stage.HELD if held else Stage.QUEUED,
            internal=send.internal or is_draft,
            since=draft.last_seq(Event),
            purpose=send.purpose,
            is_draft=is_draft,
            after=reply if send.purpose is SendPurpose.FILING else "",
            body=send.text,
            filing=send.filing,
            sealed=send.sealed,
            reading=outcome.reading,
        )
        put(draft, replace(message, wait=outcome.wait, until=outcome.until) if held else message)
        if send.purpose is SendPurpose.REPLY:
            reply = message.id


def _held(snapshot: Snapshot, task: Task) -> list[Outgoing]:
    return [each for each in snapshot.find(Outgoing, state=Stage.HELD, key=f"task:{task.id}") if each.turn == task.turn]


def holds_reply(snapshot: Snapshot, task: Task) -> bool:
    return any(_acts(message) for message in _held(snapshot, task))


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
    if stage is Stage.SENT:
        changes["sent"] = draft.now.replace(microsecond=0)
    if stage is Stage.FAILED:
        remedy = f"`covey outbox --retry {message.id}` tries again."
        draft.put(Notice(id=message.id, body=f"The {message.noun} to {message.key} was not sent. {reason} {remedy}"))
    return draft.put(replace(message, state=stage, reason=reason, **changes))


def obsolete(snapshot: Snapshot, message: Outgoing) -> str:
    """Why the message must not go out any more, or nothing."""
    task = snapshot.get(Task, message.task)
    if message.task and (task is None or task.state is State.CANCELLED):
        return "Its task was cancelled."
    proposed = task and task.state is State.BLOCKED and task.wait == APPROVAL and task.turn == message.turn
    if message.state is Stage.HELD and not proposed:
        return "It was not approved."
    first = snapshot.get(Outgoing, message.after) if message.after else None
    if first and first.state is Stage.CANCELLED:
        return "The reply before it was cancelled."
    for event in snapshot.find(Event, key=f"key:{message.key}", newest=True):
        if event.seq <= message.since:
            break
        if event.effect is Effect.CANCEL:
            return f"{event.title}."
    return ""


def apply_rules(draft: Draft) -> None:
    """Cancel obsolete messages. One that is being sent may have arrived, so only its sender can cancel it."""
    for message in list(draft.find(Outgoing, state=UNCLAIMED)):
        why = obsolete(draft, message)
        if why:
            move(draft, message, Stage.CANCELLED, why)


def is_paused(snapshot: Snapshot, message: Outgoing) -> bool:
    """Whether the author has paused the team, or the role that wrote it."""
    paused = {hold.role for hold in holds.active(snapshot) if hold.why is holds.HoldReason.PAUSED}
    turn = snapshot.get(Turn, message.turn) if paused else None
    return holds.EVERYONE in paused or bool(turn and turn.role in paused)


def _is_ready(snapshot: Snapshot, message: Outgoing) -> bool:
    """Whether it is for a ticket, and waits for no reply before it."""
    first = snapshot.get(Outgoing, message.after) if message.after else None
    return not message.key.startswith(PULL_KEY) and (first is None or first.state is Stage.SENT)


def overdue(snapshot: Snapshot) -> list[Outgoing]:
    waiting = [each for each in snapshot.find(Outgoing, state=DUE, limit=10) if _is_ready(snapshot, each)]
    return [each for each in waiting if snapshot.now - each.created > _PATIENCE and not is_paused(snapshot, each)]


def due(snapshot: Snapshot) -> list[Outgoing]:
    """The first message for each ticket, so that those for one ticket arrive in order."""
    firsts: dict[str, Outgoing] = {}
    for message in snapshot.find(Outgoing, state=DUE):
        if _is_ready(snapshot, message):
            firsts.setdefault(message.key, message)
    return [message for message in firsts.values() if not is_paused(snapshot, message)]
