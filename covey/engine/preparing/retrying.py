"""Trying again to prepare a project whose tasks wait for that. No turn is claimed until it has worked."""

import threading
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from covey.checks.testing.watching import Watching
from covey.engine.dispatch.plan import Plan
from covey.engine.preparing import health
from covey.engine.workspace import Workspace
from covey.protocol.projects import membership
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks.task import State, Task
from covey.protocol.team.team import Team

_PAUSE = timedelta(minutes=5)
_TASKS = 200


class SetupRetries:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._began = workspace.now()
        self._stopped = threading.Event()

    def plan(self, snapshot: Snapshot) -> Plan:
        jobs: dict[str, Callable[[], None]] = {}
        moments = []
        for project in health.recipes(snapshot.team.config):
            found = health.read(self._workspace, snapshot.team.config, project)
            if not (found.problem and found.at and _is_awaited(snapshot, project)):
                continue
            if found.at < self._began or found.at + _PAUSE <= snapshot.now:
                jobs[f"preparing {health.title(project)}"] = partial(self._retry, snapshot.team, project, found.problem)
            else:
                moments.append(found.at + _PAUSE)
        return Plan(jobs, min(moments, default=None))

    def _retry(self, team: Team, project: str, problem: str) -> None:
        from covey.engine.preparing import base_trial

        health.note(self._workspace, team.config, project, problem=problem)  # the pause holds even if this breaks off
        base_trial.verify(self._workspace, team, project, Watching(self._stopped.is_set))

    def stop(self) -> None:
        self._stopped.set()


def _is_awaited(snapshot: Snapshot, project: str) -> bool:
    waiting = snapshot.find(Task, state=State.OPEN, limit=_TASKS)
    return any(membership.project_of(snapshot, task) == project for task in waiting)


def start(workspace: Workspace, say: Callable[[str], None]) -> SetupRetries:
    return SetupRetries(workspace)
