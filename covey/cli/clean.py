"""`covey clean`."""

import sys
from functools import partial
from typing import Annotated

import typer

from covey.cli import options, terminal
from covey.cli.options import Json
from covey.engine.workspace import Workspace
from covey.errors import BadInput
from covey.operations import clean
from covey.operations.views import clean_view

app = options.group()


def _workspace() -> Workspace | None:
    """One that cannot be opened must not keep the rest of the machine from being cleaned."""
    try:
        return terminal.workspace() if clean.is_in_workspace(terminal.workspace_folder()) else None
    except BadInput as error:
        terminal.tell(f"{error} Until then, what covey holds in this workspace is not cleaned.")
        return None


@app.command("clean")
def clean_command(
    everything: Annotated[
        bool,
        typer.Option("--all", help="Also free transcripts, and the kept work of tasks that are done or cancelled."),
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", "-n", help="Only show what would be freed.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask at a terminal.")] = False,
    json: Json = False,
) -> None:
    """Show what covey holds on this machine, and free what it can make again. Unfinished work always stays.

    Example: `covey clean --dry-run`
    """
    run = partial(clean.clean, terminal.actor(), _workspace(), everything=everything)
    asks = not (dry_run or yes or json) and sys.stdin.isatty() and sys.stdout.isatty()
    only_looks = dry_run or asks
    holdings = run(only_looks=only_looks)
    if json:
        terminal.show_json({"freed": not dry_run, "holdings": holdings})
        return
    terminal.show_view(clean_view.listing(holdings, is_done=not only_looks))
    terminal.show_view(clean_view.total(holdings, is_done=not only_looks))
    if asks and any(holding.goes for holding in holdings) and typer.confirm("Free it?", default=not everything):
        terminal.show_view(clean_view.total(run(), is_done=True))
