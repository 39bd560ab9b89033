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


class Ja(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Wait for your turn, 45 seconds at most, and get its brief. If it has not come, call this again."""

    wait_seconds: int = WAIT_SECONDS


class Done(common.Done, frozen=True):
    include: tuple[str, ...] = ()
    __doc__ = f"{common.Done.__doc__} `include` adds files that were uncommitted before your turn."


def serve_run(address: str) -> None:
    """Inside a managed run the turn has begun, and its runner answers."""
    ask = partial(channel.call, address)
    serve_tools("covey", [Tool(*verb) for verb in json.loads(ask(channel.LIST_VERBS, {}).text)], ask)


def serve(workspace: Workspace, typed: str) -> None:
    with workspace.look() as snapshot:
        role = snapshot.team.role(typed)
    if role.runtime is not Runtime.ATTACHED:
        raise BadInput(f"covey starts {role.name} itself.", f"Set `runtime: attached` in roles/{role.name}.md.")
    workspace.actor = Actor(role.name)
    one_at_a_time = threading.Lock()

    def call(name: str, arguments: Mapping[str, Any]) -> VerbReply:
        if name != "ja":
            named = read_arguments(name, arguments, Done).include if name == "done" else ()
            given = {key: value for key, value in arguments.items() if (name, key) != ("done", "include")}
            with one_at_a_time:
                include = tuple(str(workspace.root / path) for path in named)
                return role_verbs.act(lambda: workspace, name, given, role.name, include)
        seconds = bounded(read_arguments(name, arguments, Ja).wait_seconds)
        try:
            return VerbReply(ja.go(workspace, role.name, wait=True, timeout=seconds).brief)
        except NotYourTurn as refusal:
            return VerbReply(f"{refusal.message} Call `ja` again.")

    instructions = (
        f"You are {role.name} in a team that works on the git repository in {workspace.root}. Call `ja` until your "
        "turn comes, then edit files there without committing. Call `inbox` after every stage, and end with `done`, "
        "`block`, `ask` or `fail`. Where the brief says `covey VERB`, call the tool of that name."
    )
    serve_tools(
        "covey", [as_tool(name, verb) for name, verb in {"ja": Ja, **VERBS, "done": Done}.items()], call, instructions
    )
