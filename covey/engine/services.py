"""Work that a dispatcher does beside the turns. Each service is imported only when a workspace needs it."""

import os
from collections.abc import Callable, Mapping
from datetime import datetime
from importlib import import_module
from typing import NamedTuple, Protocol

from covey.engine.workspace import Workspace
from covey.protocol.layout import HEARTBEAT
from covey.protocol.snapshot import Snapshot
from covey.protocol.task import Task
from covey.protocol.turn import Turn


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


_NEEDED: dict[str, Callable[[Snapshot], bool]] = {
    "branches": lambda snapshot: any(role.branch for role in snapshot.team.roles),
    "heartbeats": lambda snapshot: bool(snapshot.read(HEARTBEAT)),
    "desk": lambda snapshot: bool(snapshot.team.config.sources),
    "triage": lambda snapshot: snapshot.team.config.triage is not None,
    "notifier": lambda snapshot: any(map(os.environ.get, snapshot.team.config.notify_env)),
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


def briefing(workspace: Workspace, turn: Turn, task: Task) -> str:
    """What a brief holds beyond the repository: text that is fetched for the run and never committed."""
    return ""
