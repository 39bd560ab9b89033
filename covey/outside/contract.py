"""What every outside system offers."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import NamedTuple, Protocol

from covey.errors import CoveyError
from covey.protocol.tasks.event import Event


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


class Post(NamedTuple):
    """An article or a comment."""

    ref: str
    by: str
    text: str
    marker: str = ""
    """If covey sent the post: the id of the outgoing message."""
    by_stranger: bool = False


class Thread(NamedTuple):
    title: str
    posts: list[Post]
    ended: Event | None
    """If the team should no longer answer, as when the ticket is closed: the event that says why."""


class Changes(NamedTuple):
    at: datetime
    """When the system was asked, by its own clock."""
    events: Iterator[IncomingEvent]


class Webhook(Protocol):
    def proves(self, request: WebhookRequest, secret: str) -> bool: ...

    def is_push(self, request: WebhookRequest) -> bool: ...

    def events(self, request: WebhookRequest) -> list[IncomingEvent]:
        """Raises `BadInput` for a malformed body."""


class Connector(Webhook, Protocol):
    """Every method that makes a request may raise `OutsideError`."""

    def read(self, key: str) -> Thread: ...

    def send(self, key: str, text: str, marker: str, *, internal: bool) -> None:
        """Makes one attempt. `read` then shows a post with the marker."""

    def changes(self, feed: str, start: datetime, since: datetime) -> Changes:
        """For each ticket that changed after `since`, its events from `start` on, with the ids that webhooks give."""
