"""`covey board` and `covey move`."""

from typing import TYPE_CHECKING, Annotated

import typer

from covey.cli import options, terminal
from covey.cli.options import As, Json, RoleOption
from covey.protocol.formats.text import one_line
from covey.protocol.layout import AUTHOR

if TYPE_CHECKING:
    from covey.protocol.tasks.board import Stack

app = options.group()

_NARROWEST = 24
_WIDEST = 60
_GAP = "  "
_TITLE_LINES = 2


@app.command("board")
def board_command(
    column: Annotated[str, typer.Argument(show_default=False, help="Only this column.")] = "",
    role: RoleOption = "",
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
    filled = [stack for stack in stacks if stack.count]
    if not filled:
        terminal.tell("There is no task to show. `covey task add TITLE` files one.")
        return
    _draw(filled, get_terminal_size().columns)
    empty = [stack.name for stack in stacks if not stack.count]
    if empty:
        terminal.show("\n".join(_wrapped(f"Empty: {', '.join(empty)}", get_terminal_size().columns)), "dim")


def _wrapped(text: str, width: int) -> list[str]:
    from textwrap import wrap

    from rich.cells import chop_cells

    return [piece for line in wrap(text, width) for piece in chop_cells(line, width)]


def _cut(text: str, width: int) -> str:
    """Exactly `width` cells of the terminal."""
    from rich.cells import cell_len, set_cell_size

    return set_cell_size(text, width) if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"


def _lines(stack: "Stack", width: int) -> list[tuple[str, str]]:
    """A column's lines, each as its text and its style."""
    count = f" ({stack.count:,})"
    lines = [(_cut(stack.name, width - len(count)).rstrip() + count, "bold"), ("─" * width, "dim")]
    for card in stack.tasks:
        title = _wrapped(one_line(card.title), width)
        lines += [(line, "") for line in (*title[: _TITLE_LINES - 1], " ".join(title[_TITLE_LINES - 1 :])) if line]
        lines.append((one_line(f"{card.id} {card.role}"), "cyan"))
        if card.wait or len(stack.states) != 1:
            awaited = "you" if card.wait == AUTHOR else card.wait
            remark = f"for {awaited}" if awaited else card.state.replace("_", " ")
            lines.append((one_line(remark), "yellow"))
        lines.append(("", ""))
    more = stack.count - len(stack.tasks)
    if more:
        lines += [(f"and {more:,} more", "dim"), ("", "")]
    return lines


def _draw(stacks: "list[Stack]", screen: int) -> None:
    """Columns that do not fit side by side go on in a new row."""
    from itertools import zip_longest

    across = min(len(stacks), max(1, (screen + len(_GAP)) // (_NARROWEST + len(_GAP))))
    width = max(16, min(_WIDEST, (screen + len(_GAP)) // across - len(_GAP)))
    for start in range(0, len(stacks), across):
        for cells in zip_longest(
            *(_lines(stack, width) for stack in stacks[start : start + across]), fillvalue=("", "")
        ):
            used = max((n for n, (text, _) in enumerate(cells) if text), default=0)
            *leading, (last_text, last_style) = cells[: used + 1]
            for text, style in leading:
                terminal.show(_cut(text, width), style, end=_GAP)
            terminal.show(_cut(last_text, width).rstrip(), last_style)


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
