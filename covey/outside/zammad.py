"""Zammad. Its events hold ids only, unless the source says `keep_text`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from itertools import count
from typing import Any

from covey.outside import zammad_filing, zammad_mail, zammad_merges
from covey.outside.api import HttpApi, Query
from covey.outside.contract import (
    Changes,
    Customer,
    Declined,
    Gone,
    Incoming,
    IncomingEvent,
    OutsideError,
    Party,
    Post,
    PostFile,
    Thread,
    Unavailable,
    WebhookRequest,
)
from covey.outside.webhook_request import decoded, is_signed
from covey.outside.zammad_types import Article, Choice, OwnAddress, ZammadPayload, ZammadTicket, ZammadUser, name_of
from covey.protocol.formats.text import listed
from covey.protocol.formats.times import stamp
from covey.protocol.record import NEVER
from covey.protocol.settings.sources import Source, SourceKind, address
from covey.protocol.tasks.event import Effect, Event, event_id
from covey.protocol.tickets.content import TicketFiling
from covey.protocol.tickets.unanswered import CustomerPost, OpenTicket

_NOBODY = 1
"""The id of the owner of an unassigned ticket."""
_PRIORITIES = {"3 high": 3, "1 low": 7}
_CUSTOMERS = (Party.CUSTOMER, Party.NEXT_CUSTOMER)
_PAGE = 100
_EXPAND = {"expand": "true"}
_HEADER_BYTES = 64 * 1024
_PUT_OFF = "[A mail from a merged ticket. It is shown, and gets its own reply, after your reply has gone out.]"
_MOST_ERRORS = 5
"""In one poll. After that it is Zammad that is away."""


class Zammad:
    def __init__(self, source: Source, clock: Callable[[], datetime]) -> None:
        self._source = source
        self._api = HttpApi(source, source.url.removesuffix("/api/v1") + "/api/v1", "Token token=", clock)

    def proves(self, request: WebhookRequest, secret: str) -> bool:
        return is_signed(request, secret, "x-hub-signature", "sha1", "sha1=")

    def is_push(self, request: WebhookRequest) -> bool:
        return False

    def events(self, request: WebhookRequest) -> Sequence[Incoming]:
        """Deliveries come late, twice and out of order, so one only says which ticket to look at."""
        payload = decoded(request.body, ZammadPayload)
        ended = self._ended(payload.ticket)
        if self._source.token_env:
            try:
                return list(self._present(self._ticket(payload.ticket.key), NEVER))
            except Unavailable:
                if ended:  # it may be open again, and a task looks at its ticket before it runs or sends
                    return []
            except Declined:  # it is deleted, or out of the token's sight
                pass
        if ended:
            return [IncomingEvent(ended, if_handled=True)]
        article = payload.article
        if article is None or not article.is_public_from("customer"):
            return []
        if article.is_bulk and self._source.token_env:  # a poll will read its headers
            return []
        return [IncomingEvent(self._said(payload.ticket, article, Effect.OPEN))]

    def _event(self, ticket: ZammadTicket, what: str, **fields: Any) -> Event:
        id = event_id(SourceKind.ZAMMAD, f"{ticket.key} {what}")
        return Event(id=id, key=ticket.key, source=self._source.name, role=self._source.role, **fields)

    def _is_elsewhere(self, ticket: ZammadTicket) -> bool:
        return bool(self._source.groups) and name_of(ticket.group) not in self._source.groups

    def _ended(self, ticket: ZammadTicket) -> Event | None:
        source = self._source
        state = name_of(ticket.state)
        if state in (*zammad_filing.CLOSED, *source.closed_states):
            why = f"is {state}"
        elif ticket.owner_id not in (None, _NOBODY) and name_of(ticket.owner) not in source.logins:
            why = "is assigned to a person"
        elif self._is_elsewhere(ticket):
            why = "is in another group"
        else:
            return None
        title = f"Ticket {ticket.id} {why}"
        return self._event(ticket, f"{why} {stamp(ticket.updated_at)}", title=title, effect=Effect.CANCEL)

    def _said(self, ticket: ZammadTicket, article: Article, effect: Effect) -> Event:
        said = {"title": f"Ticket {ticket.id}", "ref": article.ref}
        if self._source.keep_text:
            files = ", ".join(file.name for file in article.files())
            body = f"{article.text()}\n[attachments: {files}]" if files else article.text()
            said = {"title": ticket.title, "body": body, "ref": article.ref if self._source.token_env else ""}
        priority = _PRIORITIES.get(name_of(ticket.priority), 5)
        return self._event(ticket, f"article {article.id}", effect=effect, priority=priority, **said)

    def _is_automatic(self, article: Article) -> bool:
        """Only the mail's own headers tell. Without them it counts as the customer's, so that nobody is dropped."""
        if not article.is_bulk:
            return False
        with suppress(OutsideError):
            mail = self._api.download(f"/ticket_article_plain/{article.id}", _HEADER_BYTES)
            return zammad_mail.is_automatic_answer(mail)
        return False

    def _is_customers(self, article: Article) -> bool:
        if not zammad_mail.may_be_form(article):
            return article.is_public_from("customer")
        own = self._own_addresses
        is_from_desk = own.issuperset(zammad_mail.addresses(article.by))
        return is_from_desk and own.isdisjoint(zammad_mail.addresses(article.reply_to))

    def _parties(self, ticket: ZammadTicket, articles: list[Article]) -> dict[int, Party]:
        """An automatic answer that opened a ticket counts as the customer's: the ticket is still to be filed."""
        parties = {}
        for article in articles:
            if self._is_customers(article):
                is_ignored = article is not articles[0] and self._is_automatic(article)
                parties[article.id] = Party.OTHER if is_ignored else Party.CUSTOMER
            elif article.is_public_from("agent") and not article.is_bulk:
                parties[article.id] = Party.TEAM if article.marker else Party.STAFF
            else:
                parties[article.id] = Party.OTHER
        written = [each for each in articles if parties[each.id] is Party.CUSTOMER]
        if zammad_mail.has_several_senders(written):
            mails = self._correspondence(ticket, articles, written, self._user(ticket))
            parties |= {mail.id: Party.NEXT_CUSTOMER for mail in mails.put_off()}
        return parties

    def _correspondence(
        self, ticket: ZammadTicket, articles: list[Article], written: list[Article], user: ZammadUser
    ) -> zammad_mail.Correspondence:
        may_be_merged = zammad_mail.has_several_senders(written)
        merged = zammad_merges.merged_customers(self._api, ticket.id) if may_be_merged else []
        return zammad_mail.Correspondence(articles, written, user.email or "", merged, self._own_addresses)

    def _standing(
        self, ticket: ZammadTicket, articles: list[Article], parties: dict[int, Party], start: datetime
    ) -> OpenTicket:
        answered = max((id for id, party in parties.items() if party is Party.STAFF), default=0)
        posts = []
        for article in articles:
            if parties[article.id] is Party.CUSTOMER and article.id > answered and article.created_at >= start:
                later = [each.marker for each in articles if each.id > article.id and parties[each.id] is Party.TEAM]
                event = self._said(ticket, article, Effect.OPEN)
                posts.append(CustomerPost(event, article.ref, article.created_at, tuple(later)))
        return OpenTicket(ticket.key, posts)

    def _present(self, ticket: ZammadTicket, start: datetime) -> Iterator[Incoming]:
        ended = self._ended(ticket)
        if ended:
            yield IncomingEvent(ended, if_handled=True)
            return
        articles = self._articles(ticket)
        parties = self._parties(ticket, articles)
        standing = self._standing(ticket, articles, parties, start)
        yield standing
        written = [each for each in articles if parties[each.id] is Party.CUSTOMER and each.created_at >= start]
        if written and not standing.posts:  # a person has answered, but a task may be waiting for it
            yield IncomingEvent(self._said(ticket, written[-1], Effect.WAKE), if_handled=True)

    def _ticket(self, key: str) -> ZammadTicket:
        _, number = address(key)
        return self._api.get(f"/tickets/{number}", ZammadTicket, _EXPAND)

    def _articles(self, ticket: ZammadTicket) -> list[Article]:
        """None of a ticket in another group, which is not the team's to read."""
        if self._is_elsewhere(ticket):
            return []
        found = self._api.get(f"/ticket_articles/by_ticket/{ticket.id}", list[Article], _EXPAND)
        return sorted(found, key=lambda article: article.id)

    def _thread(self, ticket: ZammadTicket, articles: list[Article], parties: dict[int, Party]) -> Thread:
        ended = self._ended(ticket)
        if self._is_elsewhere(ticket):
            return Thread("", [], ended)
        posts = []
        for each in articles:
            party = parties[each.id]
            if party is Party.NEXT_CUSTOMER:
                posts.append(Post(each.ref, "another customer", _PUT_OFF, party=party, at=each.created_at))
                continue
            who = "customer" if party is Party.CUSTOMER else name_of(each.sender)
            if each.internal:
                who += ", internal note"
            elif party is Party.OTHER and each.is_bulk:
                who += ", automatic"
            by = f"{each.by or ''} ({who})".strip()
            posts.append(Post(each.ref, by, each.text(), each.marker, False, party, each.created_at, each.files()))
        standing = None if ended else self._standing(ticket, articles, parties, NEVER)
        filed = TicketFiling(
            state=name_of(ticket.state), priority=name_of(ticket.priority), group=name_of(ticket.group)
        )
        return Thread(ticket.title, posts, ended, standing, filed)

    def read(self, key: str) -> Thread:
        ticket = self._ticket(key)
        articles = self._articles(ticket)
        return self._thread(ticket, articles, self._parties(ticket, articles))

    @cached_property
    def _own_addresses(self) -> set[str]:
        with suppress(Declined):
            return {each.email.lower() for each in self._api.get("/email_addresses", list[OwnAddress])}
        return set()

    def _user(self, ticket: ZammadTicket) -> ZammadUser:
        with suppress(Gone):
            return self._api.get(f"/users/{ticket.customer_id}", ZammadUser)
        return ZammadUser()

    def read_with_customer(self, key: str) -> tuple[Thread, Customer]:
        ticket = self._ticket(key)
        articles = self._articles(ticket)
        parties = self._parties(ticket, articles)
        user = self._user(ticket) if articles else ZammadUser()
        written = [each for each in articles if parties[each.id] in _CUSTOMERS]
        to, _ = self._correspondence(ticket, articles, written, user).recipients()
        headers = [line for each in written for line in (each.by, each.reply_to, each.to, each.cc)]
        people = [each for each in zammad_mail.mailboxes(user.email, *headers) if each[1] not in self._own_addresses]
        # A call or a chat has only a name as its sender.
        names = [user.firstname, user.lastname, *(each.by for each in written if "@" not in (each.by or ""))]
        customer = Customer(
            names=[name for name in (*names, *(name for name, _ in people)) if name],
            emails=[email for _, email in people if "@" in email],
            numbers=[number for number in (user.phone, user.mobile, user.fax, user.zip) if number],
            places=[place for place in (user.street, user.city, user.address) if place],
            recipient=", ".join(to),
            is_bulk=bool(written) and written[-1].is_bulk,
            is_automatic=len(written) == 1 and self._is_automatic(written[0]),
        )
        return self._thread(ticket, articles, parties), customer

    def attachment(self, key: str, post: Post, file: PostFile, most: int) -> bytes:
        _, number = address(key)
        return self._api.download(f"/ticket_attachment/{number}/{post.ref.removeprefix('article:')}/{file.id}", most)

    def send(self, key: str, text: str, marker: str, *, internal: bool) -> None:
        """A reply is an e-mail; for a customer without an address, a public note."""
        _, number = address(key)
        article = {"ticket_id": number, **zammad_filing.note(text, marker), "internal": internal}
        if not internal:
            ticket = self._ticket(key)
            articles = self._articles(ticket)
            parties = self._parties(ticket, articles)
            written = [each for each in articles if parties[each.id] in _CUSTOMERS]
            to, mail = self._correspondence(ticket, articles, written, self._user(ticket)).recipients()
            if to:
                article |= {"type": "email", "to": ", ".join(to), "subject": ticket.title}
            if to and mail and mail.message_id:
                article["in_reply_to"] = mail.message_id
        self._api.post("/ticket_articles", article)

    def checked(self, key: str, filing: TicketFiling) -> TicketFiling:
        return zammad_filing.checked(self._api, filing)

    def file(self, key: str, filing: TicketFiling, note: str, marker: str) -> None:
        zammad_filing.file(self._api, address(key)[1], filing, note, marker)

    def reopen(self, key: str) -> None:
        zammad_filing.reopen(self._api, address(key)[1])

    def _search(self, condition: Query) -> tuple[datetime, list[ZammadTicket]]:
        # A search by condition is answered from the database; one by query, from an index that lags.
        query = {**_EXPAND, **condition, "sort_by": "updated_at", "order_by": "desc", "per_page": _PAGE}
        tickets: dict[int, ZammadTicket] = {}
        for page in count(1):
            found = self._api.get("/tickets/search", list[ZammadTicket], query | {"page": page})
            if page == 1:
                at = self._api.answered
            elif found and all(ticket.id in tickets for ticket in found) and len(found) == _PAGE:
                raise Unavailable(f"The search of {self._source.name} repeats its pages.")
            tickets |= {ticket.id: ticket for ticket in found}
            if len(found) < _PAGE:
                break
        return at, [tickets[id] for id in sorted(tickets)]

    def _each_present(self, tickets: list[ZammadTicket], start: datetime) -> Iterator[Incoming]:
        """A ticket that cannot be read fails the poll, but only after the others have been looked at."""
        errors = list[OutsideError]()
        for ticket in tickets:
            try:
                yield from self._present(ticket, start)
            except Gone:  # deleted since the search
                continue
            except OutsideError as error:
                errors.append(error)
                if len(errors) == _MOST_ERRORS:
                    break
        if errors:
            raise errors[-1]

    def changes(self, feed: str, start: datetime, since: datetime) -> Changes:
        field = "condition[ticket.updated_at]"
        at, tickets = self._search({f"{field}[operator]": "after (absolute)", f"{field}[value]": stamp(since)})
        return Changes(at, self._each_present(tickets, start))

    def open_tickets(self, start: datetime) -> Iterator[OpenTicket]:
        field = "condition[ticket.state_id]"
        ids = [state.id for state in zammad_filing.states(self._api) if state.state_type not in zammad_filing.CLOSED]
        _, tickets = self._search({f"{field}[operator]": "is", f"{field}[value][]": ids})
        if self._source.groups and all(map(self._is_elsewhere, tickets)):
            self._require_a_group()
        return (each for each in self._each_present(tickets, start) if isinstance(each, OpenTicket))

    def _require_a_group(self) -> None:
        """If `groups` names none that exists, no ticket would ever come, and nothing would say why."""
        try:
            names = [group.name for group in self._api.get("/groups", list[Choice])]
        except Declined:  # the token may not list them
            return
        if names and not any(name_of(name) in self._source.groups for name in names):
            raise Declined(f"Zammad has no group `{self._source.groups[0]}`. It has {listed(names)}.")


connect = Zammad
