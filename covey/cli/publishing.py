"""The commands of `covey change` that talk to a project's repository and its forge."""

from typing import Annotated

import typer

from covey.cli import terminal
from covey.cli.options import Json
from covey.errors import BadInput


def publish(
    change: Annotated[
        str, typer.Argument(metavar="ID", show_default=False, help="A change's id, or its first characters.")
    ],
    json: Json = False,
) -> None:
    """Push a change as it is now, and open its pull request as a draft.

    It also brings back a cancelled change, and goes on after a branch was deleted or force-pushed.

    Example: `covey change publish k3x9`
    """
    from covey.operations import publishing
    from covey.operations.views import publishing_view

    done = publishing.publish(terminal.workspace(), change)
    if json:
        terminal.show_json(done)
    else:
        terminal.show(publishing_view.publication(done))


def take(
    numbers: Annotated[
        list[int] | None, typer.Argument(min=1, metavar="NUMBER", show_default=False, help="These issues.")
    ] = None,
    label: Annotated[str, typer.Option(show_default=False, help="The open issues with this label.")] = "",
    every: Annotated[bool, typer.Option("--all", help="The open issues that are assigned to nobody.")] = False,
    project: Annotated[str, typer.Option(show_default=False, help="Which project, if several have issues.")] = "",
    json: Json = False,
) -> None:
    """Turn a project's issues into tasks. Each becomes a pull request.

    `--label` and `--all` take only what someone with write access has labelled or opened.

    Example: `covey change take 12 15`
    """
    from covey.operations import publishing
    from covey.operations.views import publishing_view

    if [bool(numbers), bool(label.strip()), every].count(True) != 1:
        raise BadInput("Say which issues to take.", "Give their numbers, or `--label NAME`, or `--all`.")
    issues = publishing.take(terminal.workspace(), project, numbers or (), label.strip())
    if json:
        terminal.show_json(issues)
    else:
        terminal.show(publishing_view.taken(issues))
