"""Setting up a dispatcher, and judging what it left."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import partial

from covey.engine.dispatch import readiness, taking_back
from covey.engine.dispatch.dispatcher import Dispatcher
from covey.engine.dispatch.turn_pool import Options
from covey.engine.workspace import Workspace
from covey.protocol.alerts.stall import Stall, StallCause
from covey.protocol.alerts.stalls import Machine, Stalls
from covey.protocol.formats.times import moment_after
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks.task import Task
from covey.protocol.team import budget
from covey.teams import mends

_CANNOT_RUN = (StallCause.MACHINE, StallCause.REJECTED, StallCause.NO_ROLE, StallCause.BROKEN_ROLE)


def dispatcher(
    workspace: Workspace,
    say: Callable[[str], None],
    *,
    roles: Sequence[str] = (),
    until: str = "",
    until_idle: bool = False,
    standby: bool = False,
    chain: str = "",
) -> Dispatcher:
    """Ready to `run`. `until` is a time of day in the workspace's zone, else in this machine's, or a duration."""
    workspace.actor.must_be_outside_turn("dispatch")
    workspace.warn = say
    workspace.catch_up(wait=False)
    with workspace.read() as snapshot:
        team = snapshot.team
        names = frozenset(team.role(name).name for name in roles)
        end = moment_after(snapshot.now, until, team.config.local_zone) if until else None
        if any(role.on_fallback().runtime.is_model or role.runtime.is_model for role in team.roles):
            say(budget.describe(team.config))
        for mend in mends.due(snapshot):
            say(f"{mend.fault} {mends.REMEDY}")
    return Dispatcher(workspace, Options(names, until_idle, end, standby, chain), say)


def left_undone(workspace: Workspace, options: Options) -> list[Stall]:
    """What stops the work that a dispatcher with these options should have run."""
    with workspace.read() as snapshot:
        team = snapshot.team
        stalls = Stalls(snapshot, Machine(obstacle=partial(readiness.obstacle, workspace, snapshot)))
        found = []
        for task, stall in stalls.survey():
            is_ours = not options.roles or team.name(task.role or team.lead) in options.roles
            if is_ours and stall.cause in _CANNOT_RUN and not (options.standby and _is_new(workspace, snapshot, task)):
                found.append(stall)
    return list(dict.fromkeys(found))


def _is_new(workspace: Workspace, snapshot: Snapshot, task: Task) -> bool:
    """Whether a standby still leaves the task to other machines."""
    seen = taking_back.first_seen(workspace, f"{task.id} {task.rev}")
    return snapshot.now < seen + timedelta(seconds=snapshot.team.config.standby)
