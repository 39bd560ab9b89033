"""What a role is told about its earlier replies: those that were not sent, and how the author edited others."""

import re
from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from typing import TYPE_CHECKING

from covey.engine.tickets import contents
from covey.errors import CoveyError
from covey.protocol.formats.text import quoted
from covey.protocol.settings.sources import connected
from covey.protocol.snapshot import Snapshot
from covey.protocol.tickets.content import MessageContent
from covey.protocol.tickets.outbox import Outgoing, Stage

if TYPE_CHECKING:
    from covey.checks.personal import PersonalDetails

_CHARS = 4000
_LESSONS = 3
_LESSON_CHARS = 600


def _content(snapshot: Snapshot, message: Outgoing) -> MessageContent:
    with suppress(CoveyError):  # another token sealed it, or this machine has none
        return contents.opened(connected(snapshot.team.config.sources, message.key, message.source), message)
    return MessageContent()


def on_ticket(snapshot: Snapshot, key: str) -> str:
    """Of the last turn that wrote anything."""
    latest = list(snapshot.find(Outgoing, key=f"key:{key}", newest=True, limit=5))
    return "\n\n".join(_told(snapshot, [message for message in reversed(latest) if message.turn == latest[0].turn]))


def _told(snapshot: Snapshot, messages: list[Outgoing]) -> Iterator[str]:
    for message in messages:
        if message.state is Stage.SENT and not message.corrects:
            continue
        content = _content(snapshot, message)
        text = quoted(str(content)[:_CHARS] or "[It can no longer be opened.]")
        if content.unedited:
            yield f"You wrote:\n{quoted(content.unedited[:_CHARS])}\nThe author changed that to:\n{text}"
        if message.state is Stage.CANCELLED:
            yield f"This {message.noun} was not sent. {message.reason}\n{text}"
        elif message.state is not Stage.SENT:
            yield f"This {message.noun} is still to go out:\n{text}"


def lesson(unedited: str, edited: str, details: "PersonalDetails | None") -> str:
    """The sentences that the author changed. With `details`, the customer's are masked."""
    if details is not None:
        from covey.checks import personal

        finder = personal.DetailFinder(personal.learned(details, personal.PersonalDetails(), [unedited, edited]))
        unedited, edited = (personal.masked(text, finder.of_anybody(text)) for text in (unedited, edited))
    old, new = (re.split(r"(?<=[.!?])\s+|\n+", text) for text in (unedited, edited))
    changes = [each for each in SequenceMatcher(None, old, new, autojunk=False).get_opcodes() if each[0] != "equal"]
    removed = " ".join(sentence for _, start, end, _, _ in changes for sentence in old[start:end])
    added = " ".join(sentence for _, _, _, start, end in changes for sentence in new[start:end])
    parts = {"Removed": removed, "Added": added}
    return "\n".join(f"{what}:\n{quoted(text[:_LESSON_CHARS])}" for what, text in parts.items() if text)


def lessons(snapshot: Snapshot, role: str, key: str) -> str:
    """The author's latest edits on other tickets."""
    edited = snapshot.find(Outgoing, key=f"corrects:{role}", newest=True, limit=_LESSONS)
    return "\n\n".join(filter(None, (_content(snapshot, each).lesson for each in edited if each.key != key)))
