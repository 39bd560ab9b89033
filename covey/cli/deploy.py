"""`covey deploy`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from covey.cli import options, terminal
from covey.cli.options import Json

if TYPE_CHECKING:
    from covey.operations.deploy import Deployment

app = options.group()
deploy_app = options.group()
app.add_typer(deploy_app, name="deploy", help="Run the team without a laptop: on GitHub Actions or under systemd.")

Roles = Annotated[
    list[str] | None,
    typer.Option("--role", autocompletion=options.complete_role, help="Run only this role there; repeatable."),
]
Standby = Annotated[bool, typer.Option(help="Take only tasks that no other machine has started in time.")]
Print = Annotated[bool, typer.Option("--print", help="Show the file instead of writing it.")]
Force = Annotated[bool, typer.Option("--force", help="Replace a file that differs.")]


def _write_or_print(deployment: "Deployment", only_print: bool, force: bool, json: bool) -> None:
    from covey.operations import deploy

    if not only_print:
        deploy.write(deployment, force=force)
    if json:
        terminal.show_json(deployment)
    elif only_print:
        terminal.show(deployment.text, end="")
    else:
        terminal.show("\n  - ".join([f"Wrote {deployment.path}. Next:", *deployment.steps]))


@deploy_app.command()
def github(
    role: Roles = None,
    standby: Standby = True,
    source: Annotated[
        str,
        typer.Option(
            metavar="URL",
            show_default=False,
            help="The URL to install covey from. By default, the one that this copy came from.",
        ),
    ] = "",
    only_print: Print = False,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write a GitHub Actions workflow that runs the team every hour and when you push.

    Example: `covey deploy github --role krytyk`
    """
    from covey.operations import deploy

    deployment = deploy.github(terminal.workspace(), roles=role or (), standby=standby, source=source)
    _write_or_print(deployment, only_print, force, json)


@deploy_app.command()
def systemd(
    role: Roles = None, standby: Standby = False, only_print: Print = False, force: Force = False, json: Json = False
) -> None:
    """Write a systemd user unit that keeps a dispatcher running on this machine.

    Example: `covey deploy systemd --standby`
    """
    from covey.operations import deploy

    _write_or_print(deploy.systemd(terminal.workspace(), roles=role or (), standby=standby), only_print, force, json)


@deploy_app.command()
def kept(folder: Annotated[Path, typer.Argument(help="Where the bundles go.")], json: Json = False) -> None:
    """Save the work of failed or lost turns as git bundles. Work with a secret or a forbidden name is left out.

    Example: `covey deploy kept /tmp/kept`
    """
    from covey.operations import deploy

    packed = deploy.pack_kept(terminal.workspace(), folder)
    if json:
        terminal.show_json(packed)
        return
    rows = [(each.ref, each.file or f"withheld: it fails the {' and '.join(each.withheld)} check") for each in packed]
    if rows:
        terminal.table(rows)
    else:
        terminal.tell("All work has landed.")
