"""A task of another tool's, as every reader gives it."""

from collections.abc import Iterable
from typing import NamedTuple


class BacklogItem(NamedTuple):
    id: str
    """In its own tool."""
    title: str
    body: str = ""
    status: str = "open"
    priority: int = 5
    assignee: str = ""
    after: tuple[str, ...] = ()
    parent: str = ""
    """The item that it is a part of."""


class OtherBacklog(NamedTuple):
    tool: str
    items: list[BacklogItem]
    name: str = ""
    """Tells it from another backlog with the same ids."""
    remarks: tuple[str, ...] = ()
    """What was not read, and why."""


def sections(parts: Iterable[tuple[str, str | None]]) -> str:
    """A text from headings and what stands under them. Empty parts are left out."""
    found = ((heading, (text or "").strip()) for heading, text in parts)
    return "\n\n".join(f"## {heading}\n\n{text}" if heading else text for heading, text in found if text)
