"""Work that a dispatcher does beside the turns. Each service is imported only when a workspace needs it."""

import os
from collections.abc import Callable, Mapping
from datetime import datetime
from importlib import import_module
from typing import NamedTuple, Protocol, runtime_checkable

from covey.engine.workspace import Workspace
from covey.errors import CoveyError
from covey.protocol.layout import HEARTBEAT
from covey.protocol.settings.sources import connected
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks.event import Event, readable_key
from covey.protocol.tasks.task import Task
from covey.protocol.tickets import outbox
from covey.protocol.turns import shelf
from covey.protocol.turns.news import News
from covey.protocol.turns.outcome import TurnOutcome
from covey.protocol.turns.turn import Turn


class Plan(NamedTuple):
    jobs: Mapping[str, Callable[[], None]] = {}
    """What to do now, each in a thread. A job is not started while one of the same name runs."""
    wake_at: datetime | None = None
    """When to ask again if the repository does not change."""
    problems: tuple[str, ...] = ()
    """Each is reported once while it lasts."""


class Service(Protocol):
    def plan(self, snapshot: Snapshot) -> Plan:
        """Asked whenever the repository changes, a job ends or `wake_at` comes. Cheap, and writes nothing.

        A job that fails must not be planned again at once. `--until-idle` ends when no job is planned.
        """


@runtime_checkable
class Stoppable(Protocol):
    def stop(self) -> None:
        """Make the running jobs end soon."""


_NEEDED: dict[str, Callable[[Snapshot], bool]] = {
    "turns.approvals": lambda snapshot: bool(shelf.approved(snapshot)),
    "turns.attached.with_branch": lambda snapshot: any(role.branch for role in snapshot.team.roles),
    "heartbeats.service": lambda snapshot: bool(snapshot.read(HEARTBEAT)),
    "tickets.service": lambda snapshot: bool(snapshot.team.config.sources),
    "chat.triage": lambda snapshot: snapshot.team.config.triage is not None,
    "alerts.notifier": lambda snapshot: any(map(os.environ.get, snapshot.team.config.notify_env)),
}
"""Modules of `covey.engine` that have a `start(workspace, say) -> Service`, and when each is needed."""


class Services:
    def __init__(self, workspace: Workspace, say: Callable[[str], None]) -> None:
        self._workspace, self._say = workspace, say
        self._started: dict[str, Service] = {}

    def plans(self, snapshot: Snapshot) -> list[Plan]:
        needed = [name for name, is_needed in _NEEDED.items() if is_needed(snapshot)]
        for name in set(needed) - self._started.keys():
            self._started[name] = import_module(f"covey.engine.{name}").start(self._workspace, self._say)
        return [self._started[name].plan(snapshot) for name in needed]

    def close(self) -> None:
        for service in self._started.values():
            if isinstance(service, Stoppable):
                service.stop()


def send_replies(workspace: Workspace, say: Callable[[str], None]) -> None:
    """For when no dispatcher may be running: try each reply that can go out now."""
    with workspace.read() as snapshot:
        if not outbox.due(snapshot):
            return
    from covey.engine.tickets.service import TicketService

    TicketService(workspace, say, polls=False).finish()


class Unbriefed(CoveyError):
    """The role would work without the text that its task is about. `ending` is how its turn ends instead."""

    def __init__(self, ending: TurnOutcome, hint: str) -> None:
        super().__init__(ending.summary, hint)
        self.ending = ending


def _unwritten(snapshot: Snapshot, task: Task) -> str:
    """That key, if its events were committed without their text."""
    key = readable_key(task)
    events = snapshot.find(Event, key=f"key:{key}", newest=True, limit=20) if key else ()
    return key if any(event.ref for event in events) else ""


def obstacle(snapshot: Snapshot, task: Task | None) -> str | None:
    """Why this machine could not brief a role for the task."""
    if task and (key := _unwritten(snapshot, task)):
        source = connected(snapshot.team.config.sources, key, task.owner)
        if source and not os.environ.get(source.token_env, "").strip():
            return f"Set {source.token_env}, which reads {key}."
    return None


def briefing(workspace: Workspace, turn: Turn, task: Task) -> str:
    """What a brief holds beyond the repository: text that is fetched for the run. Raises `Unbriefed`."""
    with workspace.read() as snapshot:
        if not (key := _unwritten(snapshot, task)):
            return ""
        events = [event for id in turn.shown if (event := snapshot.get(Event, id))]
    from covey.engine.tickets import ticket_text

    return f"\n## Ticket\n\n{ticket_text.briefing(workspace, task, key, events)}\n"


def with_text(workspace: Workspace, news: News) -> News:
    """What came during a turn, with the text of the events that were committed without it."""
    if not any(event.ref for event in news.events):
        return news
    from covey.engine.tickets import ticket_text

    return news._replace(events=[ticket_text.filled(workspace, event) for event in news.events])
