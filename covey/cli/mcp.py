"""`covey mcp`."""

import os
from typing import Annotated

import typer

from covey.cli import options, terminal
from covey.errors import BadInput
from covey.protocol.layout import CHANNEL_VARIABLE

app = options.group()


@app.command()
def mcp(
    role: options.RoleOption = "",
    desk: Annotated[bool, typer.Option("--desk", help="Offer the author's verbs instead of a role's.")] = False,
) -> None:
    """Serve an attached role's verbs, or the author's, to an MCP client on standard input and output.

    Example: `covey -C ~/book mcp --role krytyk`
    """
    role, in_run = role or os.environ.get("COVEY_ROLE", ""), options.in_managed_run()
    if desk == bool(role or in_run):
        raise BadInput("Say whose verbs to serve.", "Give either --role ROLE (or COVEY_ROLE) or --desk.")
    from covey.mcp import desk as for_author
    from covey.mcp import role as for_role

    if in_run:
        for_role.serve_run(os.environ[CHANNEL_VARIABLE])
    elif desk:
        for_author.serve(terminal.workspace())
    else:
        for_role.serve(terminal.workspace(), role)
