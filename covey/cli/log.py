"""`covey log`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from msgspec.structs import asdict

from covey.cli import options, terminal
from covey.cli.options import Json, role_option
from covey.cli.terminal import show
from covey.operations import log
from covey.operations.views import log_view, turn_view
from covey.protocol.history.origins import Origin
from covey.store.git.diffs import Difference

app = options.group()


@app.command("log")
def log_command(
    id: Annotated[
        str,
        typer.Argument(
            autocompletion=options.complete_task,
            show_default=False,
            help="A turn, a task for its last turn, a commit, or a file or folder.",
        ),
    ] = "",
    role: Annotated[str, role_option("Only this role's turns.")] = "",
    task: Annotated[
        str,
        typer.Option(
            metavar="ID", autocompletion=options.complete_task, show_default=False, help="Only this task's turns."
        ),
    ] = "",
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, help="The most to list.")] = 20,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Print the turn's transcript, as it grows.")] = False,
    json: Json = False,
) -> None:
    """List the latest turns, or those that changed a file. With an id, show that turn's order, report, cost and diff.

    Example: `covey log --follow`
    """
    workspace = terminal.workspace()
    if follow:
        for piece in log.follow(workspace, id):
            show(piece, end="")
            sys.stdout.flush()
    elif id:
        named = log.find(workspace, id, Path.cwd(), role=role, task=task, limit=limit)
        if json:
            terminal.show_json(_as_json(named))
        else:
            terminal.show_view(log_view.found(named, workspace.local_now()))
    else:
        found = log.turns(workspace, role=role, task=task, limit=limit)
        if json:
            terminal.show_json([asdict(turn) for turn in found])
        else:
            terminal.show_view(turn_view.listing(found, workspace.local_now()))


def _as_json(found: log.Detail | log.CommitDetail | log.FileLog) -> Any:
    if isinstance(found, log.Detail):
        return asdict(found.turn) | {"commit": found.commit, "diff": found.diff, "landed": found.landed}
    if isinstance(found, log.CommitDetail):
        return _origin_fields(found.origin) | {"diff": found.diff}
    return [
        _origin_fields(change.origin) | {"files": [_file_fields(difference) for difference in change.differences]}
        for change in found.changes
    ]


def _origin_fields(origin: Origin) -> dict[str, Any]:
    turn = origin.turn
    return {
        "id": origin.id,
        "commit": origin.commit,
        "when": origin.when,
        "role": origin.who,
        "turn": turn.id if turn else "",
        "task": turn.task if turn else "",
        "order": turn.title if turn else "",
        "summary": origin.summary,
        "approved": origin.is_approved,
    }


def _file_fields(difference: Difference) -> dict[str, Any]:
    return {
        "path": difference.edit.path,
        "old_path": difference.edit.old_path,
        "unit": difference.unit,
        "added": difference.added,
        "removed": difference.removed,
    }
