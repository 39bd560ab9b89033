"""The links at the top of every page."""

from typing import NamedTuple

from covey.operations import reading
from covey.protocol.snapshot import Snapshot
from covey.translation import pgettext

_READING = ("book", "file", "passage", "quotation", "versions", "compare")


class PageLink(NamedTuple):
    href: str
    label: str
    pages: tuple[str, ...]
    """The templates on which it is the current one."""


def links(snapshot: Snapshot | None) -> list[PageLink]:
    """Without a snapshot, those that every workspace has."""
    found = [PageLink("/", pgettext("page", "Today"), ("today",))]
    if snapshot and reading.has_book(snapshot):
        found.append(PageLink("/book", pgettext("page", "Book"), _READING))
    else:
        found.append(PageLink("/files", pgettext("page", "Files"), _READING))
    found.append(PageLink("/board", pgettext("page", "Board"), ("board", "task", "chains")))
    if snapshot and snapshot.team.config.projects:
        found.append(PageLink("/changes", pgettext("page", "Changes"), ("changes", "change")))
    return [
        *found,
        PageLink("/night", pgettext("page", "Night"), ("night",)),
        PageLink("/chat", pgettext("page", "Chat"), ("chat",)),
        PageLink("/inbox", pgettext("page", "Inbox"), ("inbox",)),
    ]
