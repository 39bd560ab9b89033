"""Results go to standard output and messages to standard error. No text can change the terminal's state."""

import atexit
import os
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from covey.actor import Actor
from covey.errors import BadInput
from covey.operations.views import spans
from covey.protocol.formats.text import printable
from covey.protocol.layout import WORKSPACE_VARIABLE

if TYPE_CHECKING:
    from covey.engine.workspace import Workspace

_STYLES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}


def is_live(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def show(text: str = "", style: str = "", *, to: TextIO | None = None, end: str = "\n") -> None:
    stream = to or sys.stdout
    text = printable(text)
    if style and is_live(stream) and not os.environ.get("NO_COLOR"):
        text = f"\x1b[{_STYLES[style]}m{text}\x1b[0m"
    stream.write(text + end)


def tell(text: str) -> None:
    show(text, to=sys.stderr)


def complain(text: str) -> None:
    show(f"covey: {text}", "red", to=sys.stderr)


def show_json(value: Any) -> None:
    """Control characters stay escaped."""
    import json

    import msgspec

    print(json.dumps(msgspec.to_builtins(value)))


def show_view(view: Iterable[spans.Span]) -> None:
    for span in view:
        if span.is_message:
            sys.stdout.flush()  # keeps the order when both streams go to one place
        show(span.text, span.style, to=sys.stderr if span.is_message else sys.stdout, end=span.end)


def table(rows: Iterable[Sequence[str]], indent: str = "") -> None:
    show_view(spans.table(rows, indent))


def text_or_stdin(text: str) -> str:
    """`-` stands for standard input."""
    if text != "-":
        return text
    from covey.protocol.formats.text import MAX_FILE_BYTES, decode

    return decode(sys.stdin.buffer.read(MAX_FILE_BYTES + 1), "standard input")


def actor() -> Actor:
    """Who gives the command. This is the only place where the command line finds that out."""
    return Actor.from_environment(os.environ)


def workspace_folder() -> Path:
    return Path(os.environ.get(WORKSPACE_VARIABLE, "."))


@cache
def workspace() -> "Workspace":
    """The workspace that the command runs in."""
    from covey.engine.workspace import Workspace
    from covey.store.repo_paths import repo_at

    told: set[str] = set()

    def warn(text: str) -> None:
        if text not in told:
            told.add(text)
            tell(text)

    acting = actor()
    folder = workspace_folder()
    if acting.in_managed_turn and WORKSPACE_VARIABLE in os.environ and repo_at(folder) is None:
        raise BadInput("This is the author's command and cannot be used inside a sandboxed turn.")
    opened = Workspace(folder, warn=warn, actor=acting)
    atexit.register(opened.store.close_unless_busy)
    return opened
