"""`covey dispatch` and `covey ja`."""

from typing import Annotated

import typer

from covey.cli import live, options, terminal
from covey.cli.options import Json, RoleName
from covey.errors import CoveyError, Refused
from covey.operations import dispatch, ja
from covey.protocol.formats.times import duration
from covey.protocol.turns.turn import Result

app = options.group()


@app.command("dispatch")
def dispatch_command(
    until_idle: Annotated[
        bool,
        typer.Option(
            "--until-idle",
            help="Exit when nothing more can run. Exits 1 if this machine lacks a key or program for what is left.",
        ),
    ] = False,
    until: Annotated[
        str, typer.Option(metavar="HH:MM", show_default=False, help="Start no turn after this time.")
    ] = "",
    role: Annotated[
        list[str] | None, typer.Option(autocompletion=options.complete_role, help="Run only this role; repeatable.")
    ] = None,
    standby: Annotated[
        bool, typer.Option("--standby", help="Take only tasks that no other machine has started in time.")
    ] = False,
) -> None:
    """Run the team: give each role its turn as work comes in. After Ctrl-C, interrupted tasks run again next time.

    Example: `covey dispatch --until 07:00`
    """
    workspace = terminal.workspace()
    screen = live.LiveView(workspace.named_zone())
    dispatcher = dispatch.dispatcher(
        workspace, screen.say, roles=role or (), until=until, until_idle=until_idle, standby=standby
    )
    screen.run(dispatcher)
    left = dispatch.left_undone(workspace, dispatcher.options) if until_idle else []
    if left:
        raise CoveyError("\n  ".join(["Work is left that this machine cannot run.", *map(str, left)]))


@app.command("ja")
def ja_command(
    role: RoleName = "",
    order: Annotated[str, typer.Argument(show_default=False, help="What to do. It becomes the role's next task.")] = "",
    wait: Annotated[bool, typer.Option("--wait", help="Wait for the turn instead of refusing.")] = False,
    timeout: Annotated[
        str, typer.Option(metavar="DURATION", show_default=False, help="Wait this long at most, then exit 3.")
    ] = "",
    json: Json = False,
) -> None:
    """Give one turn to a role, or to whoever is next. Exits 3 if another role is having its turn.

    covey runs the turn if the role is a model or a command. For an attached role, which is a person or a chat
    session, it prints the brief. Think of `ja` as "go ahead".

    Example: `covey ja krytyk "Read chapter 3"`
    """
    workspace = terminal.workspace()
    screen = live.LiveView(workspace.named_zone(), aside=True)
    if timeout.replace(".", "", 1).isdigit():  # a bare number means seconds
        timeout += "s"
    seconds = duration(timeout) if timeout else None
    order = terminal.text_or_stdin(order)
    turn, brief = ja.go(
        workspace, role, order, wait=wait or bool(timeout), timeout=seconds, say=screen.say, run=screen.run
    )
    if json:
        terminal.show_json({"turn": turn, "brief": brief})
    elif turn is None:
        terminal.tell("Nobody has anything to do that can start now. `covey status` shows what waits.")
    elif turn.state is Result.OPEN:
        terminal.show(
            brief
            or f"{turn.role} has the keyboard. Its order is in {turn.path}; it starts with `covey ja {turn.role}`."
        )
    else:
        terminal.show(turn.report)
    if turn and turn.state not in (Result.OPEN, Result.DONE, Result.BLOCKED, Result.PROPOSED):
        raise typer.Exit(Refused.code if turn.state is Result.FAILED and turn.refusals else CoveyError.code)
