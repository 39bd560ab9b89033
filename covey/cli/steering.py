"""`covey dismiss` and `covey cap`."""

from typing import Annotated

import typer

from covey.cli import options, terminal
from covey.cli.options import role_option
from covey.operations import caps, dismissing
from covey.operations.views import steering_view

app = options.group()


@app.command()
def dismiss(id: Annotated[str, typer.Argument(help="A failed task, a stopped chain or a flagged entry.")]) -> None:
    """Take an item off the list of what waits for you.

    Example: `covey dismiss k3f9`
    """
    terminal.tell(str(dismissing.dismiss(terminal.workspace(), id)))


@app.command()
def cap(
    span: Annotated[
        str, typer.Argument(metavar="run|day|dispatch", help="One run of a role, one day, or one `covey dispatch`.")
    ],
    amount: Annotated[str, typer.Argument(help="5 (US dollars), '200k tokens' or '12 turns'.")],
    role: Annotated[str, role_option("Set this role's own cap.")] = "",
) -> None:
    """Set a spending cap for the team, or for one role. The other caps stay as they are.

    Example: `covey cap day 30`
    """
    terminal.tell(steering_view.cap_set(caps.set_(terminal.workspace(), span, amount, role)))
