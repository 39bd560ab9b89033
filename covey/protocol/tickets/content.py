"""What a message in the outbox is for, what it holds, and what its role had read when it wrote it."""

from datetime import datetime
from enum import StrEnum

from covey.protocol.formats.validation import Shape


class SendPurpose(StrEnum):
    MESSAGE = "message"
    """A text that answers no customer, or one that covey 0.1.0 stored."""
    REPLY = "reply"
    NOTE = "note"
    FILING = "filing"
    HAND_OVER = "hand-over"


class TicketFiling(Shape, frozen=True, kw_only=True):
    """What is to change on a ticket. An empty field stays as it is."""

    state: str = ""
    until: datetime | None = None
    """When a pending state ends."""
    tags: tuple[str, ...] = ()
    priority: str = ""
    group: str = ""
    owner: str = ""

    def __str__(self) -> str:
        fields = {
            "state": f"{self.state} until {self.until:%Y-%m-%d %H:%M} UTC" if self.until else self.state,
            "tags": ", ".join(self.tags),
            "priority": self.priority,
            "group": self.group,
            "owner": self.owner,
        }
        return "; ".join(f"{name}: {value}" for name, value in fields.items() if value)


class MessageContent(Shape, frozen=True, kw_only=True):
    """All of a message that may name a customer. For a help desk it is committed only sealed."""

    text: str = ""
    filing: TicketFiling | None = None
    unedited: str = ""
    """The role's own text, if the author has changed it."""
    lesson: str = ""
    """What the author changed, without the customer's details, for the role's other tickets."""

    def __str__(self) -> str:
        return "\n".join(filter(None, [self.text, str(self.filing or "")]))


class TicketReading(Shape, frozen=True, kw_only=True):
    """What a turn knew of its ticket. Nothing in it names the customer."""

    posts: tuple[str, ...] = ()
    """The refs of the posts by the customer and by staff."""
    first_asked: datetime | None = None
    """When the customer first wrote, if nobody had answered yet."""
    bulk_address: str = ""
    """If the last mail was marked as sent by a list or a program: a keyed digest of where the reply goes."""
    caution: str = ""
    """Why a reply needs approval whatever the role's `send:` says."""
