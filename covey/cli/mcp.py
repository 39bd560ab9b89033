"""`covey mcp`."""

from typing import Annotated

import typer

from covey.cli import options, terminal
from covey.errors import BadInput
from covey.operations.mcp_client import client_settings

app = options.group()


@app.command()
def mcp(
    role: Annotated[str, options.role_option("The attached role that the client plays.")] = "",
    desk: Annotated[
        bool, typer.Option("--desk", help="Offer the tools that steer the team, instead of a role's.")
    ] = False,
    settings: Annotated[
        bool, typer.Option("--settings", help="Print the JSON that a client needs to start it.")
    ] = False,
) -> None:
    """Let an MCP client act as a role, or as you. It talks to covey on standard input and output.

    Example: `covey -C ~/book mcp --role krytyk`
    """
    actor = terminal.actor().named(role)
    if desk != actor.is_author:
        raise BadInput("Say whose verbs to serve.", "Give either --role ROLE (or COVEY_ROLE) or --desk.")
    if settings:
        print(client_settings(terminal.workspace().root, "" if desk else actor.role))
        return
    from covey.mcp import author as for_author
    from covey.mcp import role as for_role

    if actor.channel is not None:
        for_role.serve_managed_turn(actor.channel)
    elif desk:
        for_author.serve(terminal.workspace())
    else:
        for_role.serve(terminal.workspace(), actor.role)
