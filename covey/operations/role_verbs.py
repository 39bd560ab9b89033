"""A role's verbs from outside the runner's process: the command line and MCP."""

from collections.abc import Callable, Mapping
from typing import Any

from covey.actor import THE_AUTHOR, Actor
from covey.engine.workspace import Workspace
from covey.errors import CoveyError, NotYourTurn
from covey.runtimes import channel
from covey.runtimes.contract import VerbReply


def in_turn(workspace: Workspace) -> bool:
    """Whether `covey ja` began a turn in this checkout that is still open, and is the caller's."""
    from covey.engine.turns.attached.local_state import begun_here, is_bystander

    workspace.refresh()
    turn = begun_here(workspace, workspace.actor.role)
    if turn is None:
        return False
    return bool(workspace.actor.role) or not is_bystander(workspace, turn)


def act(
    opened: Callable[[], Workspace],
    verb: str,
    arguments: Mapping[str, Any],
    role: str = "",
    include: tuple[str, ...] = (),
    *,
    actor: Actor = THE_AUTHOR,
) -> VerbReply:
    """Call a verb in the actor's turn, or in that of the attached `role` that it says it is.

    In a managed turn the verb goes to the runner. The workspace is then never opened, since a sandbox may hide it.
    """
    if actor.channel is not None:
        return channel.call(actor.channel, verb, arguments)
    from covey.engine.turns.attached.local_state import begun_here
    from covey.engine.turns.attached.with_commands import AttachedTurn
    from covey.operations.save import relative

    workspace = opened()
    role = actor.named(role).role
    try:
        workspace.refresh()
        turn = begun_here(workspace, role)
        if turn is None:
            raise _no_turn(workspace, role)
        return AttachedTurn(workspace, turn).call(verb, arguments, tuple(relative(workspace, include)))
    except CoveyError as error:
        return VerbReply(str(error), error.code)


def _no_turn(workspace: Workspace, role: str) -> NotYourTurn:
    from covey.protocol.turns import keyboard

    with workspace.read() as snapshot:
        holder = keyboard.holder(snapshot, snapshot.team.role(role).lane if role else "")
    who_has = f"{role} has" if role else "You have"
    return NotYourTurn(
        f"{who_has} no turn here; the keyboard is with {holder}.", f"A turn begins with `covey ja {role or 'ROLE'}`."
    )


def recall(workspace: Workspace, query: str, role: str = "") -> list[tuple[str, str]]:
    """What one role, or each, remembers about something."""
    from covey.protocol.team import memory

    with workspace.look() as snapshot:
        roles = [snapshot.team.role(role)] if role else snapshot.team.roles
        return [(each.name, text) for each in roles for text in memory.recall(snapshot, each.name, query)]
