"""`covey upgrade`."""

import sys
from typing import Annotated

import typer

from covey.cli import options, terminal
from covey.cli.options import Json
from covey.operations import upgrade
from covey.operations.save import relative
from covey.operations.upgrade import FileState, Upgrade
from covey.protocol.formats.text import counted

app = options.group()

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@app.command("upgrade")
def upgrade_command(
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Commit without asking.")] = False,
    take: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="Where you changed the same lines, take the shipped ones; repeatable."),
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="Leave this file as it is, and do not offer that again; repeatable."),
    ] = None,
    json: Json = False,
) -> None:
    """Merge the roles and scripts that covey ships now with your edits. It shows the changes, and asks first.

    Example: `covey upgrade --yes`
    """
    workspace = terminal.workspace()
    plan = upgrade.plan(workspace, relative(workspace, take or []), relative(workspace, keep or []))
    if not json:
        _show(plan)
    asks = not (yes or json) and sys.stdin.isatty()
    agreed = plan.commits and yes
    if plan.commits and asks:
        agreed = typer.confirm("Commit this?", err=True)
    changed = upgrade.commit(workspace, plan) if agreed else []
    if json:
        files = [{"path": f.path, "state": f.state, "diff": f.diff(), "problem": f.problem} for f in plan.files]
        terminal.show_json({"files": files, "mends": plan.mends, "unmended": plan.unmended, "committed": agreed})
    elif agreed:
        terminal.show(f"Committed: {counted(len(changed), 'file')} upgraded.")
    elif plan.commits:
        terminal.show("Nothing was changed. Add --yes to commit this.")
    elif not (plan.files or plan.unmended):
        terminal.show("The roles and scripts are up to date.")


def _show(plan: Upgrade) -> None:
    for file in plan.files:
        if file.state is FileState.UNREADABLE:
            terminal.show(f"{file.path} is left as it is. {file.problem}\n", "yellow")
            continue
        for line in file.diff().splitlines():
            terminal.show(line, _COLOURS.get(line[:1], ""))
        if file.state is FileState.CONFLICT:
            terminal.show(
                f"{file.path} is left as it is. {file.problem} "
                f"`--take {file.path}` makes the changes above; `--keep {file.path}` turns them down.",
                "yellow",
            )
        terminal.show()
    for path in plan.kept:
        terminal.show(f"{path} stays as it is.")
    for fault in plan.mends:
        terminal.show(f"This mends: {fault}")
    for fault in plan.unmended:
        terminal.show(f"Not mended: {fault}", "yellow")
