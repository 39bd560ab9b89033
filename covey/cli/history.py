"""A role's commands for what has changed, and when."""

import os
from typing import Annotated

import typer

from covey.cli import options, terminal
from covey.cli.options import As
from covey.cli.role_verbs import perform

app = options.group()


@app.command()
def history(
    path: str,
    before: Annotated[
        str, typer.Option(metavar="TURN", show_default=False, help="Print the file as it was before that turn.")
    ] = "",
    line: Annotated[int, typer.Option(metavar="N", help="The first line to print.")] = 1,
    last: Annotated[int, typer.Option(metavar="N", show_default=False, help="The last line to print.")] = 0,
    as_role: As = "",
) -> None:
    """List the turns that changed a file, or print an earlier version of it.

    Example: `covey history rozdzialy/01.md --before k3f9 --line 40 --last 60`
    """
    terminal.show(perform("history", as_role, path=os.path.abspath(path), before=before, line=line, last=last))


@app.command()
def diff(
    path: Annotated[str, typer.Argument(show_default=False, help="Only this file or folder.")] = "",
    turn: Annotated[
        str, typer.Option("--turn", metavar="TURN", show_default=False, help="Show what that turn changed.")
    ] = "",
    since: Annotated[
        str, typer.Option(metavar="TURN", show_default=False, help="Show what has been committed since that turn.")
    ] = "",
    part: Annotated[int, typer.Option(metavar="N", help="A long diff comes in parts.")] = 1,
    as_role: As = "",
) -> None:
    """Show your changes so far, or those of earlier turns. Prose is compared by word.

    Example: `covey diff rozdzialy/01.md --since k3f9`
    """
    absolute = os.path.abspath(path) if path else ""
    terminal.show(perform("diff", as_role, path=absolute, turn=turn, since=since, part=part))
