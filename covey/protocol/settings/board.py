"""The board's columns."""

from collections import Counter
from typing import Annotated, Any

from covey.protocol.formats.text import fold, one_line
from covey.protocol.formats.validation import Shape
from covey.protocol.tasks.task import State

MAX_NAME = 40


def column_key(name: str) -> str:
    """A column's name for comparing: letter case, diacritics and separators make no difference."""
    return " ".join(fold(name).replace("_", " ").replace("-", " ").split())


def _name(text: str) -> str:
    if not column_key(text) or len(text) > MAX_NAME:
        raise ValueError(f"a column needs a name of at most {MAX_NAME} characters")
    return one_line(text)


class Column(Shape, frozen=True, kw_only=True):
    name: Annotated[str, _name]
    state: tuple[State, ...] = ()
    """The states that it holds. With none, it holds whatever is moved there."""

    @staticmethod
    def shorthand(name: Any) -> dict[str, Any]:
        return {"name": name}

    def takes(self, state: State) -> bool:
        return not self.state or state in self.state


class Board(Shape, frozen=True, kw_only=True):
    columns: tuple[Column, ...] = ()

    def __post_init__(self) -> None:
        for name, times in Counter(column_key(column.name) for column in self.columns).items():
            if times > 1:
                raise ValueError(f"two columns are called `{name}`")

    @staticmethod
    def shorthand(columns: Any) -> dict[str, Any]:
        return {"columns": columns}
