"""Work that a dispatcher does beside the turns. Each service is imported only when a workspace needs it."""

import os
from collections.abc import Callable
from importlib import import_module
from typing import Protocol, runtime_checkable

from covey.engine.dispatch.plan import Plan
from covey.engine.workspace import Workspace
from covey.protocol.layout import HEARTBEAT
from covey.protocol.snapshot import Snapshot
from covey.protocol.tickets import outbox
from covey.protocol.turns import shelf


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
    "pulls.service": lambda snapshot: bool(snapshot.team.config.projects),
    "preparing.retrying": lambda snapshot: bool(snapshot.team.config.projects or snapshot.team.config.work_tree),
    "chat.triage": lambda snapshot: snapshot.team.config.triage is not None,
    "alerts.notifier": lambda snapshot: any(map(os.environ.get, snapshot.team.config.notify_env)),
}
"""Modules of `covey.engine` that have a `start(workspace, say) -> Service`, and when each is needed."""


class Services:
    def __init__(self, workspace: Workspace, say: Callable[[str], None]) -> None:
        self._workspace = workspace
        self._say = say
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
