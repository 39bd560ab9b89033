"""`covey wake`."""

from typing import Annotated

import typer

from covey.cli import options, terminal
from covey.cli.options import RoleName

app = options.group()


@app.command()
def wake(
    role: RoleName,
    heartbeat: Annotated[
        list[str] | None, typer.Argument(show_default=False, help="The title of one of its heartbeats.")
    ] = None,
) -> None:
    """Put a role's next task, or one of its heartbeats, ahead of other work. Prints the task's id.

    A dispatcher or `covey ja` runs it. Example: `covey wake support "Morning report"`
    """
    from covey.operations import tasks
    from covey.operations import wake as wake_operations

    id = wake_operations.wake(terminal.workspace(), role, " ".join(heartbeat or ()))
    task = tasks.show(terminal.workspace(), id)
    terminal.show(id)
    if task.state == "open":
        terminal.tell(f"{task.role} goes next with “{task.title}”. A dispatcher or `covey ja` runs it.")
    else:
        terminal.tell(f"The task “{task.title}” is {task.state.replace('_', ' ')}, so no other was added.")
