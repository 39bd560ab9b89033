"""The tools of an attached role: `ja` begins a turn, and the role's verbs take it."""

import json
import threading
from collections.abc import Mapping
from functools import partial
from typing import Any

import msgspec

from covey.actor import Actor
from covey.engine.turns.verbs import common
from covey.engine.turns.verbs.base import as_tool
from covey.engine.turns.verbs.table import VERBS
from covey.engine.workspace import Workspace
from covey.errors import BadInput, NotYourTurn
from covey.mcp.calls import WAIT_SECONDS, bounded, read_arguments
from covey.operations import ja, role_verbs
from covey.protocol.settings.role import Runtime
from covey.runtimes import channel
from covey.runtimes.bridge import serve_tools
from covey.runtimes.contract import Tool, VerbReply


class RoleJaTool(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Wait for your turn, 45 seconds at most, and get its brief. If it has not come, call this again."""

    wait_seconds: int = WAIT_SECONDS


class RoleDoneTool(common.Done, frozen=True):
    include: tuple[str, ...] = ()
    __doc__ = f"{common.Done.__doc__} `include` adds files that were uncommitted before your turn."


def serve_managed_turn(address: str) -> None:
    """Inside a managed turn there is no `ja`, and the turn's runner answers each call."""
    ask = partial(channel.call, address)
    serve_tools("covey", [Tool(*verb) for verb in json.loads(ask(channel.LIST_VERBS, {}).text)], ask)


def serve(workspace: Workspace, role_name: str) -> None:
    with workspace.look() as snapshot:
        role = snapshot.team.role(role_name)
    if role.runtime is not Runtime.ATTACHED:
        raise BadInput(f"covey starts {role.name} itself.", f"Set `runtime: attached` in roles/{role.name}.md.")
    workspace.actor = Actor(role.name)
    one_at_a_time = threading.Lock()

    def wait_for_turn(arguments: Mapping[str, Any]) -> VerbReply:
        seconds = bounded(read_arguments("ja", arguments, RoleJaTool).wait_seconds)
        try:
            return VerbReply(ja.go(workspace, role.name, wait=True, timeout=seconds).brief)
        except NotYourTurn as refusal:
            return VerbReply(f"{refusal.message} Call `ja` again.")

    def call(name: str, arguments: Mapping[str, Any]) -> VerbReply:
        if name == "ja":
            return wait_for_turn(arguments)
        include: tuple[str, ...] = ()
        if name == "done":
            paths = read_arguments(name, arguments, RoleDoneTool).include
            include = tuple(str(workspace.root / path) for path in paths)
            arguments = {key: value for key, value in arguments.items() if key != "include"}
        with one_at_a_time:
            return role_verbs.act(lambda: workspace, name, arguments, role.name, include)

    instructions = (
        f"You are {role.name} in a team that works on the git repository in {workspace.root}. Call `ja` until your "
        "turn comes, then edit files there without committing. Call `inbox` after every stage, and end with `done`, "
        "`block`, `ask` or `fail`. Where the brief says `covey VERB`, call the tool of that name."
    )
    tools = {"ja": RoleJaTool, **VERBS, "done": RoleDoneTool}
    del tools["restore"]  # an attached role has git for that
    serve_tools("covey", [as_tool(name, tool) for name, tool in tools.items()], call, instructions)
