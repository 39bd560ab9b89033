"""What every outside system offers."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from enum import Enum, auto
from typing import NamedTuple, Protocol, runtime_checkable

from covey.errors import CoveyError
from covey.protocol.tasks.event import Event
from covey.protocol.tickets.content import TicketFiling
from covey.protocol.tickets.unanswered import OpenTicket


class OutsideError(CoveyError):
    """The message is fit to be committed. The hint holds the system's own words, which may name a customer."""


class Unavailable(OutsideError):
    """The request had no effect, and may work later."""

    def __init__(self, message: str, hint: str = "", wait: float = 0.0) -> None:
        super().__init__(message, hint)
        self.wait = wait
        """The seconds that the system asks for."""


class Locked(Unavailable):
    """The token is missing or not accepted."""


class Unclear(Unavailable):
    """The request may have had its effect."""


class Declined(OutsideError):
    """The system will not do this, however often it is asked."""


class Gone(Declined):
    """It does not exist, or the token may not know that it does."""


class WebhookRequest(NamedTuple):
    headers: Mapping[str, str]
    """With names in lower case."""
    body: bytes


class IncomingEvent(NamedTuple):
    event: Event
    if_handled: bool = False
    """If true, the event is stored only while the team has work on its key."""


Incoming = IncomingEvent | OpenTicket
"""What a delivery or a poll brings: something that happened, or how a ticket stands now."""


class Party(Enum):
    CUSTOMER = auto()
    NEXT_CUSTOMER = auto()
    """One whom a merge has brought, and who is answered after the present one."""
    STAFF = auto()
    """A person's answer, which the customer sees."""
    TEAM = auto()
    """The same from covey."""
    OTHER = auto()
    """Notes, absence notices and the system's own posts; and all posts of an issue."""

    @property
    def is_in_conversation(self) -> bool:
        return self not in (Party.OTHER, Party.NEXT_CUSTOMER)


class PostFile(NamedTuple):
    id: int
    name: str


class Post(NamedTuple):
    """An article or a comment."""

    ref: str
    by: str
    text: str
    marker: str = ""
    """If covey sent the post: the id of the outgoing message."""
    by_stranger: bool = False
    party: Party = Party.OTHER
    at: datetime | None = None
    files: tuple[PostFile, ...] = ()


class Thread(NamedTuple):
    title: str
    posts: list[Post]
    ended: Event | None
    """If the team should no longer answer, as when the ticket is closed: the event that says why."""
    standing: OpenTicket | None = None
    """Of a help desk's ticket that has not ended."""
    filed: TicketFiling = TicketFiling()
    """Its present state, priority and group."""


class Customer(NamedTuple):
    """What a help desk knows of the people on a ticket, beside their posts."""

    names: list[str]
    emails: list[str]
    numbers: list[str]
    places: list[str]
    recipient: str
    """Where a reply goes; empty if it becomes a public note."""
    is_bulk: bool
    """The last mail is marked as one from a list or a program."""
    is_automatic: bool
    """There is nothing on the ticket but an automatic answer."""


class Changes(NamedTuple):
    at: datetime
    """When the system was asked, by its own clock."""
    events: Iterator[Incoming]


class Webhook(Protocol):
    def proves(self, request: WebhookRequest, secret: str) -> bool: ...

    def is_push(self, request: WebhookRequest) -> bool: ...

    def events(self, request: WebhookRequest) -> Sequence[Incoming]:
        """Raises `BadInput` for a malformed body."""


class Addressable(Protocol):
    """What the outbox sends to. Every method that makes a request may raise `OutsideError`."""

    def read(self, key: str) -> Thread: ...

    def send(self, key: str, text: str, marker: str, *, internal: bool) -> None:
        """Makes one attempt. `read` then shows a post with the marker."""


class Connector(Webhook, Addressable, Protocol):
    def changes(self, feed: str, start: datetime, since: datetime) -> Changes:
        """For each ticket that changed after `since`, its events from `start` on, with the ids that webhooks give."""


@runtime_checkable
class Filer(Protocol):
    def checked(self, key: str, filing: TicketFiling) -> TicketFiling:
        """The filing in the system's own spelling. Raises `BadInput` for what the system does not have."""

    def file(self, key: str, filing: TicketFiling, note: str, marker: str) -> None:
        """Makes one attempt. Where there are notes, `read` then shows the note with the marker."""


@runtime_checkable
class HelpDesk(Protocol):
    def read_with_customer(self, key: str) -> tuple[Thread, Customer]: ...

    def attachment(self, key: str, post: Post, file: PostFile, most: int) -> bytes:
        """Up to one byte more than `most`."""

    def open_tickets(self, start: datetime) -> Iterator[OpenTicket]:
        """All that are the team's, each with the customer's posts from `start` on."""

    def reopen(self, key: str) -> None:
        """Takes back the team's own closing of a ticket."""
