"""`covey log`."""

import sys
from typing import Annotated

import typer
from msgspec.structs import asdict

from covey.cli import options, terminal
from covey.cli.options import Json, RoleOption
from covey.cli.terminal import show
from covey.operations import log
from covey.operations.views import turn_view

app = options.group()


@app.command("log")
def log_command(
    id: Annotated[
        str,
        typer.Argument(
            autocompletion=options.complete_task, show_default=False, help="A turn, or a task for its last turn."
        ),
    ] = "",
    role: RoleOption = "",
    task: Annotated[
        str,
        typer.Option(metavar="ID", autocompletion=options.complete_task, show_default=False, help="Only its turns."),
    ] = "",
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, help="The most to list.")] = 20,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Print the turn's transcript, as it grows.")] = False,
    json: Json = False,
) -> None:
    """List the latest turns, or show one with its order, report, checks, cost and diff.

    Example: `covey log --follow`
    """
    workspace = terminal.workspace()
    if follow:
        for piece in log.follow(workspace, id):
            show(piece, end="")
            sys.stdout.flush()
    elif id:
        detail = log.detail(workspace, id)
        if json:
            terminal.show_json(
                asdict(detail.turn) | {"commit": detail.commit, "diff": detail.diff, "landed": detail.landed}
            )
        else:
            terminal.show_view(turn_view.detail(detail))
    else:
        found = log.turns(workspace, role=role, task=task, limit=limit)
        if json:
            terminal.show_json([asdict(turn) for turn in found])
        else:
            terminal.show_view(turn_view.listing(found, workspace.now()))
