"""The board's columns."""

from covey.protocol.shapes import Shape


class Board(Shape, frozen=True, kw_only=True):
    columns: tuple[str, ...] = ()
