"""`covey dismiss` and `covey cap`."""

from typing import Annotated

import typer

from covey.cli import options, terminal
from covey.cli.options import RoleOption
from covey.operations import caps, dismissing
from covey.operations.views import steering_view

app = options.group()


@app.command()
def dismiss(id: Annotated[str, typer.Argument(help="A failed task, a stopped chain or a flagged entry.")]) -> None:
    """Take something off the list of what needs you.

    Example: `covey dismiss k3f9`
    """
    terminal.tell(str(dismissing.dismiss(terminal.workspace(), id)))


@app.command()
def cap(
    span: Annotated[str, typer.Argument(metavar="run|day|dispatch", help="What the cap is on.")],
    amount: Annotated[str, typer.Argument(help="5 (US dollars), '200k tokens' or '12 turns'.")],
    role: RoleOption = "",
) -> None:
    """Raise or lower a cap of the team, or a role's own. Its other limits stay.

    Example: `covey cap day 30`
    """
    terminal.tell(steering_view.cap_set(caps.set_(terminal.workspace(), span, amount, role)))
