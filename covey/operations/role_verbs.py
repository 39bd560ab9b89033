"""A role's verbs from outside the runner's process: the command line and MCP."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from covey.engine.workspace import Workspace
from covey.errors import CoveyError, NotYourTurn
from covey.runtimes import channel
from covey.runtimes.contract import VerbReply


def in_turn(workspace: Workspace) -> bool:
    """Whether `covey ja` began a turn in this checkout that is still open, and is the caller's."""
    from covey.engine.turns.attached.local_state import begun_here, is_bystander

    workspace.refresh()
    turn = begun_here(workspace, role := os.environ.get("COVEY_ROLE", ""))
    return turn is not None and (bool(role) or not is_bystander(workspace, turn))


def act(
    opened: Callable[[], Workspace],
    verb: str,
    arguments: Mapping[str, Any],
    role: str = "",
    include: tuple[str, ...] = (),
) -> VerbReply:
    """In a managed run the verb goes to the runner, and the workspace is never opened."""
    if channel.VARIABLE in os.environ:
        return channel.call(os.environ[channel.VARIABLE], verb, arguments)
    from covey.engine.turns.attached.local_state import begun_here
    from covey.engine.turns.attached.with_commands import AttachedTurn
    from covey.operations.save import relative
    from covey.protocol.turns import keyboard

    workspace, role = opened(), role or os.environ.get("COVEY_ROLE", "")
    try:
        workspace.refresh()
        if turn := begun_here(workspace, role):
            return AttachedTurn(workspace, turn).call(verb, arguments, tuple(relative(workspace, include)))
        with workspace.read() as snapshot:
            holder = keyboard.holder(snapshot, snapshot.team.role(role).lane if role else "")
        raise NotYourTurn(
            f"{f'{role} has' if role else 'You have'} no turn here; the keyboard is with {holder}.",
            f"A turn begins with `covey ja {role or 'ROLE'}`.",
        )
    except CoveyError as error:
        return VerbReply(str(error), error.code)


def recall(workspace: Workspace, query: str, role: str = "") -> list[tuple[str, str]]:
    """What one role, or each, remembers about something."""
    from covey.protocol.team import memory

    with workspace.look() as snapshot:
        roles = [snapshot.team.role(role)] if role else snapshot.team.roles
        return [(each.name, text) for each in roles for text in memory.recall(snapshot, each.name, query)]
