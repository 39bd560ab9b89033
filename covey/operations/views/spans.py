"""A view is a list of spans. A terminal shows them in colour; other doors take the plain text."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timezone
from typing import NamedTuple


class Span(NamedTuple):
    text: str
    style: str = ""
    end: str = "\n"
    is_message: bool = False
    """It is said beside the result. The command line writes it to standard error."""


def message(text: str) -> Span:
    return Span(text, is_message=True)


def plain(view: Iterable[Span]) -> str:
    return "".join(span.text + span.end for span in view)


def table(rows: Iterable[Sequence[str]], indent: str = "") -> list[Span]:
    """Columns line up; the last one takes the rest of the line."""
    listed = list(rows)
    if not listed:
        return []
    widths = [max(map(len, column)) for column in zip(*listed, strict=True)][:-1]
    form = indent + "".join(f"%-{width}s  " for width in widths) + "%s"
    return [Span("\n".join((form % tuple(row)).rstrip() for row in listed))]


def facts(values: dict[str, str]) -> list[Span]:
    """A table of names and values, without the empty ones."""
    return table((name, value) for name, value in values.items() if value)


def local(moment: datetime, now: datetime) -> datetime:
    """In the workspace's zone, which `Workspace.local_now` carries, or else in this machine's."""
    is_only_an_offset = isinstance(now.tzinfo, timezone)  # which knows nothing of summer time
    return moment.astimezone(None if is_only_an_offset else now.tzinfo)


def when(moment: datetime, now: datetime) -> str:
    """The local time, with the day unless it is today."""
    shown = local(moment, now)
    return f"{shown:%H:%M}" if shown.date() == local(now, now).date() else f"{shown:%Y-%m-%d %H:%M}"
