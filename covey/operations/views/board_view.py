"""The board, with its columns side by side."""

from itertools import zip_longest
from textwrap import wrap

from rich.cells import cell_len, chop_cells, set_cell_size

from covey.operations.views.spans import Span, message
from covey.protocol.formats.text import one_line
from covey.protocol.layout import AUTHOR
from covey.protocol.tasks.board import Stack

_NARROWEST = 24
_WIDEST = 60
_GAP = "  "
_BLANK = Span("")


def drawing(stacks: list[Stack], screen_width: int) -> list[Span]:
    """Columns that do not fit side by side go on in a new row."""
    filled = [stack for stack in stacks if stack.count]
    if not filled:
        return [message("There is no task to show. `covey task add TITLE` files one.")]
    room = screen_width + len(_GAP)
    across = min(len(filled), max(1, room // (_NARROWEST + len(_GAP))))
    width = max(16, min(_WIDEST, room // across - len(_GAP)))
    view = []
    for start in range(0, len(filled), across):
        columns = [_column(stack, width) for stack in filled[start : start + across]]
        for cells in zip_longest(*columns, fillvalue=_BLANK):
            view += _screen_line(cells, width)
    empty = [stack.name for stack in stacks if not stack.count]
    if empty:
        view.append(Span("\n".join(_wrapped(f"Empty: {', '.join(empty)}", screen_width)), "dim"))
    return view


def _screen_line(cells: tuple[Span, ...], width: int) -> list[Span]:
    """The line ends with its last cell that has text."""
    last = max((number for number, cell in enumerate(cells) if cell.text), default=0)
    padded = [Span(_cut(cell.text, width), cell.style, end=_GAP) for cell in cells[:last]]
    return [*padded, Span(_cut(cells[last].text, width).rstrip(), cells[last].style)]


def _column(stack: Stack, width: int) -> list[Span]:
    count = f" ({stack.count:,})"
    lines = [Span(_cut(stack.name, width - len(count)).rstrip() + count, "bold"), Span("─" * width, "dim")]
    for card in stack.tasks:
        first, *rest = _wrapped(one_line(card.title), width) or [""]
        lines += [Span(text) for text in (first, " ".join(rest)) if text]
        lines.append(Span(one_line(f"{card.id} {card.role}"), "cyan"))
        if card.wait:
            lines.append(Span(one_line(f"for {'you' if card.wait == AUTHOR else card.wait}"), "yellow"))
        elif len(stack.states) != 1:
            lines.append(Span(card.state.replace("_", " "), "yellow"))
        lines.append(_BLANK)
    more = stack.count - len(stack.tasks)
    if more:
        lines += [Span(f"and {more:,} more", "dim"), _BLANK]
    return lines


def _wrapped(text: str, width: int) -> list[str]:
    return [piece for line in wrap(text, width) for piece in chop_cells(line, width)]


def _cut(text: str, width: int) -> str:
    """Exactly `width` cells of the terminal."""
    return set_cell_size(text, width) if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"
