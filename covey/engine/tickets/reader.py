"""Reading a ticket for a turn. Whatever is read teaches the turn's guard which details to keep out of git."""

from collections.abc import Iterable

from msgspec.structs import asdict, replace

from covey.checks import personal
from covey.checks.guard import Guard
from covey.checks.personal import PersonalDetails
from covey.engine.tickets.memo import TicketMemo
from covey.engine.workspace import Workspace
from covey.outside import connectors
from covey.outside.contract import Customer, HelpDesk, Party, Thread
from covey.protocol.offline_queue import NewEvent
from covey.protocol.settings.sources import Source
from covey.protocol.tickets import unanswered
from covey.protocol.tickets.content import TicketReading

_MOST_REPLIES = 10
"""On one ticket, with no person's answer between them. Not every program marks its mail."""


def details_of(thread: Thread, customer: Customer, known: PersonalDetails) -> PersonalDetails:
    listed = PersonalDetails(*map(tuple, (customer.names, customer.emails, customer.places, customer.numbers)))
    texts = [thread.title, *(post.text for post in thread.posts if not post.marker)]
    return personal.learned(known, listed, texts)


def _caution(thread: Thread, customer: Customer) -> str:
    if customer.is_automatic:
        return "The mail is an automatic answer."
    replies = 0
    for post in thread.posts:
        if post.party is Party.STAFF:
            replies = 0
        elif post.party is Party.TEAM:
            replies += 1
    return f"The ticket has had {replies} replies, and none from a person." if replies >= _MOST_REPLIES else ""


class TicketReader:
    def __init__(self, workspace: Workspace, source: Source, key: str, memo: TicketMemo, guard: Guard) -> None:
        self.workspace = workspace
        self.key = key
        self.connector = connectors.connector(source, workspace.now)
        self.customer: Customer | None = None
        self._source = source
        self._memo = memo
        self._guard = guard

    def read(self) -> Thread:
        """Raises `OutsideError`."""
        if not isinstance(self.connector, HelpDesk):
            return self.connector.read(self.key)
        thread, self.customer = self.connector.read_with_customer(self.key)
        self._protect(details_of(thread, self.customer, self._known()))
        return thread

    def learn(self, texts: Iterable[str]) -> None:
        self._protect(personal.learned(self._known(), PersonalDetails(), texts))

    def _known(self) -> PersonalDetails:
        return PersonalDetails(**(self._memo.details or {}))

    def _protect(self, details: PersonalDetails) -> None:
        self._memo.details = asdict(details)
        self._guard.protect(details)

    def take_as_read(self, thread: Thread) -> frozenset[str]:
        """The role is shown the thread, so a late delivery of one of its posts must not have it answered again.

        Returns the refs of the posts that wait for an answer.
        """
        if thread.standing is None:
            return frozenset()
        with self.workspace.read() as snapshot:
            missing = unanswered.events(snapshot, thread.standing)
            waiting = unanswered.waiting(snapshot, thread.standing)
        if missing:
            self.workspace.file([NewEvent(event) for event in missing])
        self._memo.seen = tuple(post.event.id for post in thread.standing.posts)
        self.note_read(thread, [post.ref for post in thread.posts if post.party.is_in_conversation])
        return frozenset(post.ref for post in waiting)

    def note_read(self, thread: Thread, refs: Iterable[str]) -> None:
        from covey.outside import sealing

        customer = self.customer
        if customer is None:
            return
        talk = [post for post in thread.posts if post.party.is_in_conversation]
        is_unanswered = bool(talk) and all(post.party is Party.CUSTOMER for post in talk)
        reading = TicketReading(
            posts=tuple(dict.fromkeys((*self._memo.reading.posts, *refs))),
            first_asked=talk[0].at if is_unanswered else None,
            caution=_caution(thread, customer),
        )
        if customer.is_bulk:
            reading = replace(reading, bulk_address=sealing.digest(self._source, customer.recipient))
        self._memo.reading = reading
