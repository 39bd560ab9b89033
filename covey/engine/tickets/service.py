"""The dispatcher's work for outside systems: sending what is in the outbox, and polling."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial

import msgspec

from covey.engine.alerts import lasting_notices
from covey.engine.dispatch.plan import Plan
from covey.engine.tickets import polling, sending
from covey.engine.workspace import Workspace
from covey.errors import CoveyError
from covey.outside import connectors
from covey.outside.contract import Connector, Declined, Locked, OutsideError, Unavailable
from covey.protocol.formats.text import listed
from covey.protocol.layout import CONFIG
from covey.protocol.record import NEVER
from covey.protocol.settings.sources import Source, SourceKind, connected, flaw, resolved
from covey.protocol.snapshot import Snapshot
from covey.protocol.tickets import outbox
from covey.protocol.tickets.outbox import Outgoing, Stage
from covey.protocol.tickets.poll_cursor import cursor_id

_FIRST_RETRY = timedelta(seconds=15)
_LAST_RETRY = timedelta(minutes=15)
_QUIET_FAILURES = 2
"""A network that is away for a moment is not worth the author's attention."""

_Step = tuple[datetime, Callable[[], None]]
"""Work, and when it is due."""


@dataclass
class _Schedule:
    """When one kind of work for a source is next due."""

    id: str
    """Also that of its notice."""
    at: datetime = NEVER
    failures: int = 0
    problem: str = ""


@dataclass
class _SourceState:
    """What this dispatcher knows about one source."""

    source: Source
    connector: Connector
    sends: _Schedule
    polls: dict[str, _Schedule]
    looked_for: set[str] = field(default_factory=set)
    """Standing claims whose message has been looked for once."""
    tried: list[str] = field(default_factory=list)
    """Messages that have been tried, the latest last. One bad ticket must not hold up the others."""


def _left_text(keys: list[str]) -> str:
    if not keys:
        return ""
    return f"The team is finished with {listed(keys)}, but the customer has the last word. Answer or close it there."


class TicketService:
    def __init__(self, workspace: Workspace, say: Callable[[str], None], *, polls: bool = True) -> None:
        self._workspace = workspace
        self._say = say
        self._polls = polls
        self._sources: dict[str, _SourceState] = {}

    def plan(self, snapshot: Snapshot) -> Plan:
        sources = snapshot.team.config.sources
        waiting = dict[str, list[Outgoing]]()
        problems = list[str]()
        jobs = dict[str, Callable[[], None]]()
        moments = list[datetime]()
        for message in outbox.due(snapshot):
            through = connected(sources, message.key, message.source)
            if through:
                waiting.setdefault(through.name, []).append(message)
            else:
                problems.append(f"The reply to {message.key} waits: no source in {CONFIG} has a token for it.")
        for source in resolved(sources):
            unstaffed = polling.unstaffed(snapshot.team, source)
            problems += filter(None, [unstaffed])
            polled = bool(self._polls and source.pause and not unstaffed)
            why = flaw(source, sources, snapshot.team.config.projects)
            if why:
                problems.append(why)
            elif polled or source.name in waiting:
                if not os.environ.get(source.token_env, "").strip():
                    problems.append(f"Nothing is polled or sent for {source.name} here: set {source.token_env}.")
                    continue
                state = self._state_of(source)
                steps = self._steps(snapshot, state, waiting.get(source.name, []), polled=polled)
                problems += [pace.problem for pace in (state.sends, *state.polls.values()) if pace.problem]
                moments += [moment for moment, _ in steps if moment > snapshot.now]
                # One request at a time for each system, as GitHub asks.
                ready = [(moment, step) for moment, step in steps if moment <= snapshot.now]
                if ready:
                    _, jobs[f"source {source.name}"] = min(ready, key=lambda each: each[0])
        return Plan(jobs, min(moments, default=None), tuple(problems))

    def finish(self) -> None:
        """Do all that is due now, in this thread. What fails is left for later."""
        ends = self._workspace.now() + _FIRST_RETRY
        while True:
            with self._workspace.read() as snapshot:
                plan = self.plan(snapshot)
            if not plan.jobs or (plan.problems and snapshot.now >= ends):  # else two slow failures alternate
                break
            for job in plan.jobs.values():
                job()
        for problem in plan.problems:
            self._say(problem)

    def _pace(self, id: str) -> _Schedule:
        """A dispatcher that cron starts goes on from the last one's failures, and keeps to a rate limit."""
        return msgspec.convert(self._workspace.repo.local.load(f"paces/{id}"), _Schedule | None) or _Schedule(id)

    def _state_of(self, source: Source) -> _SourceState:
        state = self._sources.get(source.name)
        if state is None or state.source != source:
            sends = self._pace(f"send-{cursor_id(source, '')}")
            feeds = ("",) if source.kind is SourceKind.ZAMMAD else source.repositories
            polls = {feed: self._pace(f"poll-{cursor_id(source, feed)}") for feed in feeds}
            state = _SourceState(source, connectors.connector(source, self._workspace.now), sends, polls)
            self._sources[source.name] = state
        return state

    def _steps(self, snapshot: Snapshot, state: _SourceState, messages: list[Outgoing], *, polled: bool) -> list[_Step]:
        """After downtime an issue is polled first, since only that can hold back a reply which has waited."""
        feeds = state.polls.keys() - polling.of_projects(self._workspace, snapshot.team, state.source) if polled else ()
        polls: list[_Step] = [(state.polls[feed].at, partial(self._poll, state, feed)) for feed in sorted(feeds)]
        sends = self._sends(snapshot, state, messages)
        return [*sends, *polls] if state.source.kind is SourceKind.ZAMMAD else [*polls, *sends]

    def _sends(self, snapshot: Snapshot, state: _SourceState, messages: list[Outgoing]) -> list[_Step]:
        steps: list[_Step] = []
        state.looked_for &= {message.claim for message in messages}
        state.tried = [id for id in state.tried if any(message.id == id for message in messages)]
        for message in sorted(messages, key=lambda each: state.tried.index(each.id) if each.id in state.tried else -1):
            free_at = NEVER
            if message.state is Stage.SENDING:
                free_at = sending.lapses_at(self._workspace, message, snapshot.team.config.grace)
            moment = max(state.sends.at, free_at if message.claim in state.looked_for else NEVER)
            steps.append((moment, partial(self._send, state, message, free_at <= snapshot.now)))
        return steps

    def _send(self, state: _SourceState, message: Outgoing, may_claim: bool) -> None:
        def send() -> None:
            state.tried = [*(id for id in state.tried if id != message.id), message.id]
            try:
                sending.Sender(self._workspace, state.connector, message, state.source).send(may_claim=may_claim)
            except Declined as error:  # it is this message's fault, and on its record
                self._say(f"The reply to {message.key}: {error}")
            if message.state is Stage.SENDING:
                state.looked_for.add(message.claim)

        self._try(state.sends, send, f"Replies through {state.source.name} wait.")

    def _poll(self, state: _SourceState, feed: str) -> None:
        source = state.source
        pace = state.polls[feed]

        def work() -> None:
            polling.poll(self._workspace, source, state.connector, feed)
            left = polling.sweep(self._workspace, source, state.connector)
            if left is not None:
                lasting_notices.keep(self._workspace, f"left-{cursor_id(source, '')}", _left_text(left), exact=True)

        remedy = f"Check `sources.{source.name}` in {CONFIG}, and the token's rights."
        self._try(pace, work, f"Polling {feed or source.name} fails.", remedy)
        pace.at = max(pace.at, self._workspace.now() + timedelta(seconds=source.pause))

    def _try(self, pace: _Schedule, work: Callable[[], None], heading: str, remedy: str = "") -> None:
        """Each failure in a row doubles the pause. One that lasts shows in `covey status` until it is over."""
        pause = min(_FIRST_RETRY * 2 ** min(pace.failures, 10), _LAST_RETRY)
        try:
            work()
        except Exception as error:
            asked = timedelta(seconds=error.wait if isinstance(error, Unavailable) else 0)
            pace.at = self._workspace.now() + max(pause, asked)
            pace.failures = pace.failures + 1
            pace.problem = f"{heading} {error if isinstance(error, CoveyError) else repr(error)}"
            kept = pace if asked else _Schedule(pace.id, failures=pace.failures)
            self._workspace.repo.local.save(f"paces/{pace.id}", msgspec.to_builtins(kept))
            if isinstance(error, Locked | Declined) or (
                isinstance(error, OutsideError) and pace.failures > _QUIET_FAILURES
            ):
                text = f"{heading} {error.message}"
                if isinstance(error, Declined):
                    text += f" {remedy}"
                lasting_notices.keep(self._workspace, pace.id, text.strip())
        else:
            pace.failures = 0
            pace.problem = ""
            self._workspace.repo.local.save(f"paces/{pace.id}", None)
            lasting_notices.keep(self._workspace, pace.id, "")


start = TicketService
