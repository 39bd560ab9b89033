"""`covey forbid`."""

from typing import Annotated

import typer

from covey.cli import options, terminal
from covey.cli.options import As
from covey.cli.role_verbs import perform
from covey.operations import role_verbs

app = options.group()


@app.command("forbid")
def forbid_command(
    name: Annotated[list[str], typer.Argument(show_default=False, help="One name, in its basic form.")],
    as_role: As = "",
) -> None:
    """Keep a name out of all that is written from now on, in any form. If the lead runs this, you must approve it.

    Example: `covey forbid Jan Nowak`
    """
    actor = terminal.actor()
    if actor.in_managed_turn or as_role or actor.role or role_verbs.in_turn(terminal.workspace()):
        terminal.show(perform("forbid", as_role, banned=" ".join(name)))
        return
    from covey.operations.forbid import forbid
    from covey.operations.views import forbid_view

    terminal.show_view(forbid_view.forbidden(forbid(terminal.workspace(), " ".join(name))))
