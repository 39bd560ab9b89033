"""`covey log`."""

import sys
from datetime import datetime
from typing import Annotated

import typer
from msgspec.structs import asdict

from covey.cli import options, terminal
from covey.cli.options import Json, RoleOption
from covey.cli.terminal import show, table, when
from covey.operations import log
from covey.protocol.formats.text import counted, one_line
from covey.protocol.formats.times import show_duration
from covey.protocol.turns.turn import Turn

app = options.group()

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


@app.command("log")
def log_command(
    id: Annotated[
        str,
        typer.Argument(
            autocompletion=options.complete_task, show_default=False, help="A turn, or a task for its last turn."
        ),
    ] = "",
    role: RoleOption = "",
    task: Annotated[
        str,
        typer.Option(metavar="ID", autocompletion=options.complete_task, show_default=False, help="Only its turns."),
    ] = "",
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, help="The most to list.")] = 20,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Print the turn's transcript, as it grows.")] = False,
    json: Json = False,
) -> None:
    """List the latest turns, or show one with its order, report, checks, cost and diff.

    Example: `covey log --follow`
    """
    workspace = terminal.workspace()
    if follow:
        for piece in log.follow(workspace, id):
            show(piece, end="")
            sys.stdout.flush()
    elif id:
        _show_turn(log.detail(workspace, id), json)
    else:
        _show_list(log.turns(workspace, role=role, task=task, limit=limit), workspace.now(), json)


def _show_list(turns: list[Turn], now: datetime, json: bool) -> None:
    if json:
        terminal.show_json([asdict(turn) for turn in turns])
        return
    if not turns:
        terminal.tell("There has been no turn yet.")
    rows = []
    for turn in turns:
        summary = one_line(turn.summary or turn.title, 70)
        if turn.usage:
            summary += f" ({turn.usage.cost()})"
        rows.append((turn.id, when(turn.created, now), turn.role, turn.state.value, summary))
    table(rows)


def _show_turn(detail: log.Detail, json: bool) -> None:
    turn = detail.turn
    usage = detail.turn.usage
    if json:
        terminal.show_json(asdict(turn) | {"commit": detail.commit, "diff": detail.diff, "landed": detail.landed})
        return
    show(f"Turn {turn.id}: {turn.role}, {turn.state}", "bold")
    took = f", {show_duration((turn.ended - turn.created).total_seconds())}" if turn.ended else ""
    tokens = cost = ""
    if usage:
        requests = counted(usage.requests, "request")
        tokens = f"{usage.input:,} in ({usage.cache_read:,} cached), {usage.output:,} out, {requests}"
        cost = usage.cost()
    facts = {
        "task": turn.task,
        "began": f"{turn.created.astimezone():%Y-%m-%d %H:%M:%S}{took}",
        "runtime": f"{turn.runtime} {turn.model}",
        "tokens": tokens,
        "cost": cost,
        "checks": ", ".join(turn.checks),
        "refused by": ", ".join(turn.refusals),
        "commit": detail.commit[:10],
        "file": turn.path,
    }
    table((name, value) for name, value in facts.items() if value)
    show(f"\n{turn.body.strip()}\n")
    if not detail.landed:
        show("This work has not landed:", "yellow")
    for line in detail.diff.splitlines():
        show(line, _DIFF_STYLES.get(line[:1], ""))
