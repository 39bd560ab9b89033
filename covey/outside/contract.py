"""What every outside system offers."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import NamedTuple, Protocol

from covey.errors import CoveyError
from covey.protocol.tasks.event import Event


class Trouble(CoveyError):
    """The message is fit to be committed. The hint holds the system's own words, which may name a customer."""


class Unavailable(Trouble):
    """The request had no effect, and may work later."""

    def __init__(self, message: str, hint: str = "", wait: float = 0.0) -> None:
        super().__init__(message, hint)
        self.wait = wait
        """The seconds that the system asks for."""


class Locked(Unavailable):
    """The token is missing or not accepted."""


class Unclear(Unavailable):
    """The request may have had its effect."""


class Declined(Trouble):
    """The system will not do this, however often it is asked."""


class Gone(Declined):
    """It does not exist, or the token may not know that it does."""


class WebhookRequest(NamedTuple):
    headers: Mapping[str, str]
    """With names in lower case."""
    body: bytes


class Arrival(NamedTuple):
    event: Event
    if_handled: bool = False
    """It is worth a commit only while the team has work on its key."""


class Post(NamedTuple):
    """An article or a comment."""

    ref: str
    by: str
    text: str
    marker: str = ""
    """The id of the outgoing message that it is."""
    by_stranger: bool = False


class Thread(NamedTuple):
    title: str
    posts: list[Post]
    ended: Event | None
    """Set if it is no longer the team's to answer."""


class Changes(NamedTuple):
    at: datetime
    """When the system was asked, by its own clock."""
    arrivals: Iterator[Arrival]


class Webhook(Protocol):
    def proves(self, delivery: WebhookRequest, secret: str) -> bool: ...

    def is_push(self, delivery: WebhookRequest) -> bool: ...

    def arrivals(self, delivery: WebhookRequest) -> list[Arrival]:
        """Raises `BadInput` for a malformed body."""


class Connector(Webhook, Protocol):
    """Whatever asks the system raises `Trouble`."""

    def read(self, key: str) -> Thread: ...

    def send(self, key: str, text: str, marker: str, *, internal: bool) -> None:
        """Makes one attempt. `read` then shows a post with the marker."""

    def changes(self, feed: str, start: datetime, since: datetime) -> Changes:
        """All that happened from `start` on to whatever changed after `since`, with the ids that webhooks give."""
