"""`covey wake`."""

from typing import Annotated

import typer

from covey.cli import options, terminal
from covey.cli.options import RoleName

app = options.group()


@app.command("wake")
def wake_command(
    role: RoleName,
    heartbeat: Annotated[
        list[str] | None, typer.Argument(show_default=False, help="The title of one of its heartbeats.")
    ] = None,
) -> None:
    """Put a role's next task, or one of its heartbeats, ahead of other work. Prints the task's id.

    A dispatcher or `covey ja` runs it. Example: `covey wake support "Morning report"`
    """
    from covey.operations import wake, wording

    woken = wake.wake(terminal.workspace(), role, " ".join(heartbeat or ()))
    terminal.show(woken.task.id)
    terminal.tell(wording.woken(woken))
