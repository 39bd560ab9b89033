"""`covey mcp`."""

import io
import os
import sys
from typing import Annotated

import typer

from covey.cli import options, terminal
from covey.errors import BadInput

app = options.group()


def _run_here(line: list[str]) -> tuple[bytes, int]:
    """A command as its own process would run it, kept off the streams that carry the protocol."""
    from covey.cli.main import main

    said = io.BytesIO()
    output = io.TextIOWrapper(said, "utf-8", write_through=True)
    outer = sys.argv, sys.stdin, sys.stdout, sys.stderr
    sys.argv, sys.stdin, sys.stdout, sys.stderr = ["covey", *line], io.TextIOWrapper(io.BytesIO()), output, output
    terminal.workspace.cache_clear()
    try:
        main()
    except SystemExit as ended:
        return said.getvalue(), int(ended.code or 0)
    finally:
        sys.argv, sys.stdin, sys.stdout, sys.stderr = outer
        if terminal.workspace.cache_info().currsize:
            terminal.workspace().store.close()
    return said.getvalue(), 0


@app.command()
def mcp(
    role: options.RoleOption = "",
    desk: Annotated[bool, typer.Option("--desk", help="Offer the author's verbs instead of a role's.")] = False,
) -> None:
    """Serve an attached role's verbs, or the author's, to an MCP client on standard input and output.

    Example: `covey -C ~/book mcp --role krytyk`
    """
    actor = terminal.actor().named(role)
    if desk != actor.is_author:
        raise BadInput("Say whose verbs to serve.", "Give either --role ROLE (or COVEY_ROLE) or --desk.")
    from covey.mcp import author as for_author
    from covey.mcp import role as for_role

    if actor.channel is not None:
        for_role.serve_run(actor.channel)
    elif desk:
        workspace = terminal.workspace()
        os.chdir(workspace.root)
        for_author.serve(workspace, _run_here)
    else:
        for_role.serve(terminal.workspace(), actor.role)
