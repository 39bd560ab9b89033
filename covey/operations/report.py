"""The morning report: what happened since some moment, from the committed turns."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta

from msgspec import Struct

from covey.engine.workspace import Workspace
from covey.operations import chain_rounds, stalls, ticket_figures
from covey.operations.chains import Summary, summary
from covey.operations.status import status
from covey.protocol.alerts.attention import Need
from covey.protocol.alerts.stalls import Stalls
from covey.protocol.chat.message import spent_since
from covey.protocol.formats.moments import moment_before
from covey.protocol.formats.times import stamp
from covey.protocol.layout import DISPATCHER
from covey.protocol.record import NEVER
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks import backlog, chains
from covey.protocol.tasks.chains import Chain, ChainState
from covey.protocol.tasks.task import Task
from covey.protocol.team.usage import Usage
from covey.protocol.turns.outcome_wording import restated_summary
from covey.protocol.turns.turn import Result, Turn, last_ended, open_turns
from covey.translation import ENGLISH, _, pgettext

DEFAULT_SPAN = timedelta(hours=24)
LONG_WAIT = timedelta(minutes=10)
_DELIVERED = (Result.DONE, Result.PROPOSED, Result.BLOCKED)


class ReportedTurn(Struct, frozen=True, kw_only=True):
    """One turn."""

    at: datetime
    seconds: float
    role: str
    result: Result
    summary: str
    files: int
    refusals: tuple[str, ...]
    turn: str
    task: str
    path: str
    title: str = ""
    round: int = 0
    """Of its chain, if it has one."""

    @property
    def is_delivered(self) -> bool:
        return self.result in _DELIVERED


class RoleShare(Struct, frozen=True, kw_only=True):
    """One role's share."""

    role: str
    delivered: list[ReportedTurn]
    turns: int
    seconds: float
    usage: Usage


class Delay(Struct, frozen=True, kw_only=True):
    at: datetime
    seconds: float | None
    """`None` if the task has had no turn since."""
    role: str
    task: str
    cause: str
    remedy: str = ""


class MorningReport(Struct, frozen=True, kw_only=True):
    """Every list is complete, the oldest first. `report_page` cuts them to one page."""

    since: datetime
    now: datetime
    """Both in the zone that the page is to be read in."""
    needs: list[Need]
    chains: list[Summary]
    roles: list[RoleShare]
    refused: list[ReportedTurn]
    stalls: list[Delay]
    chat: Usage
    """Of triage and retellings."""
    has_trials: bool = False
    """Whether `chat` also holds what `doctor --live` spent."""
    usage: Usage
    """Of the roles and the chat together."""
    timeline: list[ReportedTurn]
    tickets: ticket_figures.TicketFigures | None = None


def language(workspace: Workspace) -> str:
    """The author reads the report in the workspace's language, and a role in English."""
    if not workspace.actor.is_author:
        return ENGLISH
    with workspace.read() as snapshot:
        return snapshot.team.config.language_code


def report(workspace: Workspace, since: str = "") -> MorningReport:
    """`since` is a duration, a time of day or a date; the last 24 hours if empty."""
    needs = status(workspace).needs
    with workspace.read() as snapshot:
        now = snapshot.now
        zone = snapshot.team.config.local_zone
        start = moment_before(now, since, zone) if since.strip() else now - DEFAULT_SPAN
        found = [*snapshot.find(Turn, key=(f"at:{stamp(start)}", "at:~")), *open_turns(snapshot).values()]
        turns = sorted({turn.id: turn for turn in found}.values(), key=lambda turn: turn.seq)
        rounds = chain_rounds.rounds(snapshot, turns)
        timeline = [_entry(turn, now, rounds.get(turn.id, 0)) for turn in turns]
        going = [*chains.ended_since(snapshot, start), *snapshot.find(Chain, state=ChainState.RUNNING)]
        roles = _shares(turns, timeline)
        chat = spent_since(snapshot, start)
        left = _left_waiting(snapshot, stalls.here(workspace, snapshot))
        return MorningReport(
            since=start.astimezone(zone),
            now=now.astimezone(zone),
            needs=needs,
            chains=[summary(snapshot, chain) for chain in going],
            roles=roles,
            refused=[entry for entry in timeline if entry.refusals],
            stalls=sorted([*_stalls(snapshot, turns), *left], key=lambda stall: stall.at),
            chat=chat,
            has_trials=spent_since(snapshot, start, DISPATCHER) != Usage(),
            usage=sum((work.usage for work in roles), chat),
            timeline=timeline,
            tickets=ticket_figures.figures(snapshot, start, turns),
        )


def _cause(result: Result) -> str:
    """Why a turn broke off, or nothing if it did not."""
    return {
        Result.LIMITED: pgettext("stall", "usage limit"),
        Result.REJECTED: pgettext("stall", "the role was stopped"),
        Result.CAPPED: pgettext("stall", "budget"),
        Result.STOPPED: pgettext("stall", "stopped"),
        Result.LOST: pgettext("stall", "runner lost"),
        Result.ABSENT: pgettext("stall", "absent"),
    }.get(result, "")


def _seconds(start: datetime, end: datetime) -> float:
    return max(0.0, round((end - start).total_seconds(), 1))


def _entry(turn: Turn, now: datetime, chain_round: int) -> ReportedTurn:
    return ReportedTurn(
        at=turn.created,
        seconds=_seconds(turn.created, turn.ended or now),
        role=turn.role,
        result=turn.state,
        summary=restated_summary(turn.summary or turn.title),
        files=turn.changed,
        refusals=turn.refusals,
        turn=turn.id,
        task=turn.task,
        path=turn.path,
        title=turn.title,
        round=chain_round,
    )


def _shares(turns: list[Turn], entries: list[ReportedTurn]) -> list[RoleShare]:
    by_role = defaultdict(list)
    for turn, entry in zip(turns, entries, strict=True):
        by_role[turn.role].append((turn, entry))
    return [
        RoleShare(
            role=role,
            delivered=[e for turn, e in own if e.is_delivered and (e.files or e.result is not Result.BLOCKED)],
            turns=len(own),
            seconds=sum(entry.seconds for turn, entry in own),
            usage=sum((turn.usage for turn, entry in own if turn.usage), Usage()),
        )
        for role, own in by_role.items()
    ]


def _stalls(snapshot: Snapshot, turns: list[Turn]) -> Iterator[Delay]:
    """Turns that broke off, long waits for an answer, and long gaps in a lane that had a task waiting."""
    resumed: dict[str, datetime] = {}
    for turn in reversed(turns):
        end = turn.ended or snapshot.now
        waited = turn.state is Result.BLOCKED and resumed.get(turn.task, snapshot.now) - end > LONG_WAIT
        cause = pgettext("stall", "blocked") if waited else _cause(turn.state)
        if cause:
            seconds = _seconds(end, resumed[turn.task]) if turn.task in resumed else None
            yield Delay(
                at=end,
                seconds=seconds,
                role=turn.role,
                task=turn.task,
                cause=f"{cause}: {restated_summary(turn.summary)}",
            )
        resumed[turn.task] = turn.created
    free: dict[str, datetime] = {}
    for turn in turns:
        start = free.get(turn.lane)
        follows_a_gap = start is not None and turn.created - start > LONG_WAIT
        task = snapshot.get(Task, turn.task) if follows_a_gap else None
        if start and task:
            is_first = next(snapshot.find(Turn, key=f"task:{task.id}", limit=1)).id == turn.id
            start = max(start, task.created)
            if is_first and not task.after and turn.created - start > LONG_WAIT:
                cause = _("nobody took the task: no dispatcher was running, or the team was held")
                yield Delay(at=start, seconds=_seconds(start, turn.created), role=turn.role, task=task.id, cause=cause)
        free[turn.lane] = turn.ended or snapshot.now


def _left_waiting(snapshot: Snapshot, reasons: Stalls) -> Iterator[Delay]:
    """Work that has stood for long with nobody at its keyboard, and still does."""
    running = open_turns(snapshot)
    for role in snapshot.team.roles:
        task = None if role.lane in running else backlog.next_for(snapshot, role)
        if task is None:
            continue
        own = snapshot.get(Turn, task.turn)
        if own and _cause(own.state):  # `_stalls` has reported it
            continue
        last = last_ended(snapshot, f"lane:{role.lane}")
        start = max(task.created, last.ended) if last and last.ended else task.created
        if start > NEVER and snapshot.now - start > LONG_WAIT:
            why = reasons.why(task)
            if why:
                yield Delay(at=start, seconds=None, role=role.name, task=task.id, cause=why.text, remedy=why.remedy)
