"""`covey board` and `covey move`."""

from typing import Annotated

import typer

from covey.cli import options, terminal
from covey.cli.options import As, Json, role_option

app = options.group()


@app.command("board")
def board_command(
    column: Annotated[str, typer.Argument(show_default=False, help="Only this column.")] = "",
    role: Annotated[str, role_option("Only this role's tasks.")] = "",
    limit: Annotated[int, typer.Option("--limit", "-n", min=0, help="The most tasks to show in a column.")] = 5,
    json: Json = False,
) -> None:
    """Draw the board: each column with its count and its first tasks.

    Example: `covey board --role krytyk`
    """
    from shutil import get_terminal_size

    from covey.operations import board

    stacks = board.board(terminal.workspace(), role=role, column=column, limit=limit)
    if json:
        terminal.show_json(stacks)
        return
    from covey.operations.views import board_view

    terminal.show_view(board_view.drawing(stacks, get_terminal_size().columns))


@app.command()
def move(
    column: Annotated[str, typer.Argument(help="A column's name.")],
    task: Annotated[
        str,
        typer.Option(
            metavar="ID", autocompletion=options.complete_task, show_default=False, help="Outside a turn: the task."
        ),
    ] = "",
    as_role: As = "",
) -> None:
    """Move your task, or with `--task` any task, to a column of the board.

    Example: `covey move Review --task k3f9`
    """
    if not task:
        from covey.cli.role_verbs import perform

        terminal.show(perform("move", as_role, column=column))
        return
    from covey.operations import board, wording

    terminal.tell(wording.moved(board.move(terminal.workspace(), task, column)))
