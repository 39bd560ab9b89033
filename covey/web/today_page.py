"""Today: what needs the author, each with what it takes to settle it there."""

from collections import Counter
from typing import NamedTuple

from starlette.requests import Request

from covey.operations import caps, chains, dismissing, log, replies, status
from covey.protocol.alerts.attention import Need, NeedCause
from covey.protocol.alerts.stall import StallCause
from covey.protocol.formats import local
from covey.protocol.inbox.receipt import Receipt
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks.chains import Chain, ChainState, stopped_by
from covey.protocol.tasks.task import Task
from covey.protocol.team import holds
from covey.web import task_page
from covey.web.cached_workspace import CachedWorkspace
from covey.web.markdown import is_outside
from covey.web.routing import Values
from covey.web.task_page import LastWords

_LATEST_TURNS = 6


class NeedCard(NamedTuple):
    key: str
    """Stays the same while the need does, so that what is typed into the card stays with it."""
    need: Need
    task: Task | None
    last: LastWords | None
    chain: chains.Summary | None
    words: str
    """All of a flagged entry, or of a role's message."""
    replies: list[replies.ShownMessage]
    """What approving would send to a customer."""


def _card(snapshot: Snapshot, need: Need, seen: Counter[str]) -> NeedCard:
    task = snapshot.get(Task, need.task)
    last = task_page.last_words(snapshot, task) if task else None
    key = f"{need.cause or need.kind}-{need.subject}-{need.task}{task.turn if task else ''}"
    seen[key] += 1
    chain = snapshot.get(Chain, need.subject) if need.cause is NeedCause.CHAIN else None
    if task and need.cause is StallCause.FAILED:
        chain = stopped_by(snapshot, task)
    entry = snapshot.get(Receipt, need.subject) if need.cause in (NeedCause.ENTRY, NeedCause.MESSAGE) else None
    proposed = last.turn if last and need.cause is StallCause.APPROVAL else None
    return NeedCard(
        key=f"{key}-{seen[key]}",
        need=need,
        task=task,
        last=last,
        chain=chains.summary(snapshot, chain) if chain else None,
        words=dismissing.words_of(snapshot, entry) if entry else "",
        replies=[replies.shown(snapshot, each) for each in replies.of_turn(snapshot, proposed)] if proposed else [],
    )


def today_page(workspace: CachedWorkspace, request: Request) -> Values:
    found = status.status(workspace)
    seen: Counter[str] = Counter()
    with workspace.look() as snapshot:
        active = holds.active(snapshot)
        today = snapshot.now.astimezone(snapshot.team.config.local_zone).date()
        values = {
            "weekday": local.weekday(today),
            "day": local.day(today),
            "cards": [_card(snapshot, need, seen) for need in found.needs],
            "holds": {hold.role: hold for hold in active},
            "is_team_paused": any(hold.is_of_team for hold in active),
            "caps": caps.in_force(snapshot),
            "chains": list(snapshot.find(Chain, state=ChainState.RUNNING)),
        }
    return values | {
        "status": found,
        "turns": log.turns(workspace, limit=_LATEST_TURNS),
        "stalls": {stall.task: stall for stall in found.stalls},
        "is_outside": is_outside,
        **task_page.CONTROL_WORDS,
    }
