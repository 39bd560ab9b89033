"""Notifications: what is worth one, and the committed records that make each go out once."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from enum import StrEnum
from hashlib import blake2s
from typing import NamedTuple

from msgspec.structs import replace

from covey.errors import BadFile
from covey.protocol.alerts import attention
from covey.protocol.alerts.attention import NeedKind
from covey.protocol.alerts.notice import Notice
from covey.protocol.alerts.stall import StallCause
from covey.protocol.alerts.stalls import ANY_MACHINE, Machine, Stalls
from covey.protocol.formats.text import one_line
from covey.protocol.formats.times import stamp
from covey.protocol.inbox.receipt import Receipt, ReceiptState
from covey.protocol.layout import AUTHOR, DISPATCHER, LEDGER
from covey.protocol.record import Facets, Record
from covey.protocol.settings.budgets import Cap
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import backlog, chains
from covey.protocol.tasks.chain_wording import chain_reason, how_to_resume
from covey.protocol.tasks.chains import ChainState
from covey.protocol.tasks.task import State, Task
from covey.protocol.team import budget, holds
from covey.protocol.team.holds import HoldReason
from covey.protocol.turns import claiming, keyboard
from covey.protocol.turns.turn import Result, Turn, last_ended, latest_of
from covey.translation import _

BASELINE = "start"
"""The id of the record that lists what was already there when notifications were turned on."""
PAUSES = tuple(timedelta(minutes=minutes) for minutes in (1, 5, 30, 120, 360))
LINES = 10
LINE_CHARS = 500
_MOST = 50


class Topic(StrEnum):
    """The most pressing first."""

    FAILURE = "failure"
    BUDGET = "budget"
    AUTHOR = "needs you"
    CHAIN = "chain ended"


class NotificationState(StrEnum):
    SENDING = "sending"
    RETRY = "retry"
    SENT = "sent"
    GIVEN_UP = "given_up"
    SKIPPED = "skipped"


class Occasion(NamedTuple):
    topic: Topic
    identity: str
    """The same for as long as it is the same matter, on every machine."""
    text: str
    turn: Turn | None = None
    """The turn that led to it."""
    holds_up_work: bool = False
    """It is worth a message even if it began before notifications were turned on."""
    path: str = "/"
    """Where the page shows it."""

    @property
    def key(self) -> str:
        return blake2s(self.identity.encode(errors="replace"), digest_size=8).hexdigest()


class Notification(Record, frozen=True, kw_only=True):
    """One message, about all the occasions that were new at one moment. `body` is its text."""

    state: NotificationState
    about: tuple[str, ...] = ()
    topics: tuple[Topic, ...] = ()
    sender: str = ""
    attempts: int = 0
    retry: datetime | None = None
    reached: tuple[str, ...] = ()
    """The addresses that have it, each by its variable and its place there."""

    folder = f"{LEDGER}/notified"

    def facets(self) -> Facets:
        return Facets(self.state, keys=self.about)


def occasions(snapshot: Snapshot, machine: Machine = ANY_MACHINE) -> list[Occasion]:
    found = [*_from_needs(snapshot), *_from_machine(snapshot, machine), *_from_turns(snapshot), *_from_words(snapshot)]
    for hold in holds.active(snapshot):
        if hold.why in (HoldReason.REJECTED, HoldReason.ABSENT):
            topic = Topic.FAILURE if hold.why is HoldReason.REJECTED else Topic.AUTHOR
            last = latest_of(snapshot, hold.role)
            text = claiming.explain(hold, snapshot.team.config.local_zone)
            found.append(Occasion(topic, f"hold {hold.id} {hold.created}", text, last))
    for chain in chains.ended_since(snapshot, snapshot.now - attention.RECENT):
        text = _about_chain(snapshot, chain)
        last = last_ended(snapshot, f"chain:{chain.id}")
        found.append(
            Occasion(Topic.CHAIN, f"chain {chain.id} {chain.resumed}", text, last, path=f"/chains#chain-{chain.id}")
        )
    return found


def _about_chain(snapshot: Snapshot, chain: chains.Chain) -> str:
    mandate = one_line(chain.body, 60)
    if chain.state is not ChainState.STOPPED:
        return _("Chain {chain} ({mandate}) finished. {other_chain}").format(
            chain=chain.id, mandate=mandate, other_chain=chain_reason(chain)
        )
    sentences = [
        _("Chain {chain} ({mandate}) stopped. {other_chain}").format(
            chain=chain.id, mandate=mandate, other_chain=chain_reason(chain)
        ),
        how_to_resume(chain),
    ]
    behind = chains.queued_behind(snapshot).get(chain.id)
    if behind:
        sentences.append(_("Chains that wait behind it: {count}.").format(count=len(behind)))
    return " ".join(sentences)


def _from_needs(snapshot: Snapshot) -> Iterator[Occasion]:
    for need in attention.needs(snapshot):
        is_about_a_task = need.kind in (NeedKind.QUESTION, NeedKind.APPROVAL, NeedKind.FAILED, NeedKind.BUDGET)
        task = snapshot.get(Task, need.task) if is_about_a_task else None
        if task:
            turn = snapshot.get(Turn, task.turn)
            if need.kind is NeedKind.FAILED and turn and turn.ended and snapshot.now - turn.ended > attention.RECENT:
                continue
            if need.kind is NeedKind.FAILED:
                topic = Topic.FAILURE
            elif turn and turn.state is Result.CAPPED:
                topic = Topic.BUDGET
            else:
                topic = Topic.AUTHOR
            path = f"/turns/{turn.id}" if turn and need.kind is NeedKind.APPROVAL else f"/tasks/{task.id}"
            yield Occasion(topic, f"{need.kind} {task.id} {task.turn}", str(need), turn, path=path)
        elif need.kind is NeedKind.BUDGET:
            yield Occasion(Topic.BUDGET, f"{need.text} {budget.day_end(snapshot)}", str(need), holds_up_work=True)
        elif need.kind is NeedKind.PULL_REQUEST:  # its action has its address, which stays while its text changes
            yield Occasion(Topic.AUTHOR, need.action, str(need))
        elif need.kind in (NeedKind.STALL, NeedKind.FILE):
            yield Occasion(Topic.AUTHOR, need.text, str(need), path=f"/tasks/{need.task}" if need.task else "/")


def _from_machine(snapshot: Snapshot, machine: Machine) -> Iterator[Occasion]:
    """A missing key, program or sandbox is told once a day."""
    stalls = Stalls(snapshot, machine)
    for task in filter(None, (backlog.next_for(snapshot, role) for role in snapshot.team.roles)):
        stall = stalls.why(task)
        if stall and stall.cause is StallCause.MACHINE:
            yield Occasion(Topic.AUTHOR, f"{stall.text} {budget.day_end(snapshot)}", str(stall), holds_up_work=True)


def _from_words(snapshot: Snapshot) -> Iterator[Occasion]:
    """Notices, and roles' messages to the author. The same words on another night are another occasion."""
    recent = snapshot.now - attention.RECENT
    for notice in snapshot.find(Notice, key=(f"at:{stamp(recent)}", "at:~"), newest=True, limit=_MOST):
        yield Occasion(Topic.AUTHOR, f"notice {notice.id}", notice.body)
    for entry in snapshot.find(Receipt, state=ReceiptState.NOTED, role=AUTHOR, newest=True, limit=_MOST):
        if entry.by != AUTHOR and entry.created > recent:
            yield Occasion(
                Topic.AUTHOR,
                f"message {entry.id}",
                _("{by} writes: {body}").format(by=entry.by, body=entry.body),
                path="/inbox",
            )


def _from_turns(snapshot: Snapshot) -> Iterator[Occasion]:
    """A keyboard that a role handed to the author, and a dispatcher that has spent its own budget."""
    try:
        holders = keyboard.holders(snapshot)
    except BadFile:  # it is among the needs
        holders = {}
    for lane, holder in holders.items():
        turn = last_ended(snapshot, f"lane:{lane}") if holder == AUTHOR else None
        if turn and turn.next == AUTHOR:
            text = _("{role} handed you the keyboard: {summary} `covey ja` goes on.").format(
                role=turn.role, summary=turn.summary
            )
            yield Occasion(Topic.AUTHOR, f"keyboard {turn.id}", text, turn, path=f"/turns/{turn.id}")
    if snapshot.team.config.budgets.dispatch != Cap() and snapshot.roles_of(Task, State.OPEN):
        for turn in snapshot.find(Turn, newest=True, limit=1):
            reached = budget.per_dispatch(snapshot, turn.runner, snapshot.now - attention.RECENT).reached()
            if turn.ended and reached and not turn.is_undo:
                yield Occasion(Topic.BUDGET, f"dispatch {turn.runner}", reached, turn)


def untold(snapshot: Snapshot, machine: Machine = ANY_MACHINE) -> list[Occasion]:
    return [occasion for occasion in occasions(snapshot, machine) if not snapshot.count(Notification, key=occasion.key)]


def turn_on(draft: Draft, old: list[Occasion]) -> None:
    draft.describe(DISPATCHER, "turn notifications on")
    draft.put(Notification(id=BASELINE, state=NotificationState.SKIPPED, about=tuple(occasion.key for occasion in old)))


def compose(draft: Draft, id: str, machine: Machine = ANY_MACHINE) -> None:
    """Claim everything untold as one message. Of several dispatchers, only one's commit stands."""
    if draft.get(Notification, id):
        return
    order = list(Topic)
    new = sorted(untold(draft, machine), key=lambda occasion: order.index(occasion.topic))
    if not new:
        return
    lines = [one_line(occasion.text, LINE_CHARS) for occasion in new[:LINES]]
    if len(new) > LINES:
        lines.append(more(len(new) - LINES))
    topics = tuple(dict.fromkeys(occasion.topic for occasion in new))
    about = tuple(occasion.key for occasion in new)
    draft.describe(DISPATCHER, f"notify: {', '.join(topics)}")
    body = "\n".join(lines)
    draft.put(Notification(id=id, state=NotificationState.SENDING, about=about, topics=topics, sender=id, body=body))


def more(count: int) -> str:
    return _("And {count} more: `covey report` has them.").format(count=count)


def take_over(draft: Draft, seen: Notification, sender: str) -> None:
    """Claim another attempt at a message, unless somebody has since it was seen."""
    if draft.get(Notification, seen.id) == seen:
        draft.describe(DISPATCHER, f"try notification {seen.id} again")
        draft.put(replace(seen, state=NotificationState.SENDING, sender=sender, retry=None))


def record(draft: Draft, claimed: Notification, reached: tuple[str, ...], complete: bool) -> None:
    if draft.get(Notification, claimed.id) != claimed:
        return
    retry = None if complete or claimed.attempts >= len(PAUSES) else draft.now + PAUSES[claimed.attempts]
    if complete:
        state = NotificationState.SENT
    elif retry:
        state = NotificationState.RETRY
    else:
        state = NotificationState.GIVEN_UP
    draft.describe(DISPATCHER, f"notification {claimed.id}: {state}")
    draft.put(replace(claimed, state=state, retry=retry, reached=reached, attempts=claimed.attempts + 1))
