"""The command that reads what was cut from a brief."""

from typing import Annotated

import typer

from covey.cli import options, terminal
from covey.cli.options import As
from covey.cli.role_verbs import perform

app = options.group()


@app.command()
def more(
    part: str,
    page: Annotated[int, typer.Option(metavar="N", help="Which page of it.")] = 1,
    as_role: As = "",
) -> None:
    """Read what was cut from a part of your brief. The brief names the part.

    Example: `covey more changes --page 2`
    """
    terminal.show(perform("more", as_role, part=part, page=page))
