"""`covey change`."""

from typing import Annotated

import typer

from covey.cli import options, publishing, terminal
from covey.cli.options import Json
from covey.operations import changes
from covey.operations.views import change_view

app = options.group()
change_app = options.group()
app.add_typer(change_app, name="change", help="List, show, publish and drop the changes to projects.")

ChangeId = Annotated[
    str, typer.Argument(metavar="ID", show_default=False, help="A change's id, or its first characters.")
]


@change_app.command("list")
def list_(
    project: Annotated[str, typer.Option(metavar="NAME", show_default=False, help="Only this project's.")] = "",
    every: Annotated[bool, typer.Option("--all", help="Also the latest that have ended.")] = False,
    json: Json = False,
) -> None:
    """List the open changes, each with its pull request or what it waits for.

    Example: `covey change list --project shop`
    """
    found = changes.listed(terminal.workspace(), project=project, every=every)
    if json:
        terminal.show_json(found)
    else:
        terminal.show_view(change_view.listing(found))


@change_app.command()
def show(id: ChangeId, json: Json = False) -> None:
    """Show a change with its tasks, its commits and its diff.

    Example: `covey change show k3f9`
    """
    found = changes.show(terminal.workspace(), id)
    if json:
        terminal.show_json(found)
    else:
        terminal.show_view(change_view.detail(found))


@change_app.command()
def drop(id: ChangeId) -> None:
    """Cancel a change and its tasks, and close its pull request. A run that works on it is stopped.

    Example: `covey change drop k3f9`
    """
    terminal.tell(change_view.dropped(changes.drop(terminal.workspace(), id)))


change_app.command()(publishing.publish)
change_app.command()(publishing.take)
