"""`covey undo`."""

from typing import Annotated

import typer

from covey.cli import options, terminal
from covey.cli.options import As
from covey.cli.role_verbs import perform
from covey.operations import role_verbs

app = options.group()


@app.command("undo")
def undo_command(
    turn: Annotated[
        str, typer.Argument(show_default=False, help="An id from `covey log`. Leave it out with `--since`.")
    ] = "",
    files: Annotated[list[str] | None, typer.Argument(show_default=False, help="Only these files or folders.")] = None,
    since: Annotated[
        str,
        typer.Option(
            metavar="WHEN",
            show_default=False,
            help="Put the files back as they were then: 3h, 22:00, yesterday or a date.",
        ),
    ] = "",
    as_role: As = "",
) -> None:
    """Take back a turn's work in a new commit, and keep what came later. If the lead runs this, you must approve it.

    Example: `covey undo --since yesterday rozdzialy/01.md`
    """
    files = files or []
    if since and turn:
        turn, files = "", [turn, *files]
    actor = terminal.actor()
    if actor.in_managed_turn:
        terminal.show(perform("undo", as_role, turn=turn, files=files, since=since))
        return
    from covey.operations import save, undo
    from covey.operations.views import undo_view

    workspace = terminal.workspace()
    if as_role or actor.role or role_verbs.in_turn(workspace):
        terminal.show(perform("undo", as_role, turn=turn, files=save.relative(workspace, files), since=since))
    else:
        terminal.show_view(undo_view.undone(undo.undo(workspace, turn, files, since=since)))
