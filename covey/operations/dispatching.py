"""Setting up a dispatcher."""

from collections.abc import Callable, Sequence

from covey.engine.crew import Options
from covey.engine.dispatcher import Dispatcher
from covey.engine.workspace import Workspace
from covey.protocol import budget
from covey.protocol.times import moment_after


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
    workspace.warn = say
    workspace.catch_up(wait=False)
    with workspace.read() as snapshot:
        team = snapshot.team
        names = frozenset(team.role(name).name for name in roles)
        end = moment_after(snapshot.now, until, team.config.local_zone) if until else None
        if any(role.on_fallback().runtime.is_model or role.runtime.is_model for role in team.roles):
            say(budget.describe(team.config))
    return Dispatcher(workspace, Options(names, until_idle, end, standby, chain), say)
