"""Zammad. Its events hold ids only, unless the source says `keep_text`."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import count
from typing import Any

from msgspec import Struct, field

from covey.outside.api import HttpApi
from covey.outside.contract import Changes, Gone, IncomingEvent, Post, Thread, Unavailable, WebhookRequest
from covey.outside.webhook_request import decoded, is_signed
from covey.protocol.formats.text import fold
from covey.protocol.formats.times import stamp
from covey.protocol.record import NEVER
from covey.protocol.settings.sources import Source, SourceKind, address
from covey.protocol.tasks.event import Effect, Event, event_id

_NOBODY = 1
"""The id of the owner of an unassigned ticket."""
_CLOSED = ("closed", "merged", "removed")
_PRIORITIES = {"3 high": 3, "1 low": 7}
_PAGE = 100
_EXPAND = {"expand": "true"}
_MARKER = re.compile(r"\[ref (\w{12})\]\s*\Z")


class _Related(Struct):
    """A webhook sends some relations as objects; the API sends their names."""

    name: str = ""
    login: str = ""


def _name(related: str | _Related | None) -> str:
    if isinstance(related, _Related):
        return fold(related.name or related.login)
    return fold(related or "")


class _Ticket(Struct):
    id: int
    title: str = ""
    state: str | _Related | None = None
    group: str | _Related | None = None
    owner: str | _Related | None = None
    priority: str | _Related | None = None
    owner_id: int | None = None
    customer_id: int | None = None
    article_ids: list[int] = []
    updated_at: datetime = NEVER

    @property
    def key(self) -> str:
        return f"{SourceKind.ZAMMAD}:ticket:{self.id}"


class _Attachment(Struct):
    filename: str = ""


class _Article(Struct):
    id: int = 0
    sender: str | _Related | None = None
    internal: bool = False
    by: str | None = field(name="from", default=None)
    body: str | None = None
    content_type: str | None = None
    preferences: dict[str, Any] | None = None
    attachments: list[_Attachment] = []
    created_at: datetime = NEVER

    def is_public_from(self, sender: str) -> bool:
        return _name(self.sender) == sender and not self.internal

    @property
    def marker(self) -> str:
        found = _MARKER.search((self.body or "")[-100:]) if _name(self.sender) == "agent" else None
        return found[1] if found else ""

    def text(self) -> str:
        body = self.body or ""
        if "html" in (self.content_type or ""):
            from markdownify import markdownify

            with suppress(RecursionError):  # if it is nested too deeply, the markup itself is still readable
                body = markdownify(body, strip=["img"], escape_asterisks=False, escape_underscores=False)
        files = ", ".join(attachment.filename for attachment in self.attachments)
        return f"{body.strip()}\n[attachments: {files}]" if files else body.strip()


class _Payload(Struct):
    ticket: _Ticket
    article: _Article | None = None


class _User(Struct):
    email: str | None = None


class Zammad:
    def __init__(self, source: Source, clock: Callable[[], datetime]) -> None:
        self._source = source
        self._api = HttpApi(source, source.url.removesuffix("/api/v1") + "/api/v1", "Token token=", clock)

    def proves(self, request: WebhookRequest, secret: str) -> bool:
        return is_signed(request, secret, "x-hub-signature", "sha1", "sha1=")

    def is_push(self, request: WebhookRequest) -> bool:
        return False

    def events(self, request: WebhookRequest) -> list[IncomingEvent]:
        payload = decoded(request.body, _Payload)
        ended = self._ended(payload.ticket)
        if ended:
            return [IncomingEvent(ended, if_handled=True)]
        return list(self._written(payload.ticket, [payload.article] if payload.article else []))

    def _event(self, ticket: _Ticket, what: str, **fields: Any) -> Event:
        id = event_id(SourceKind.ZAMMAD, f"{ticket.key} {what}")
        return Event(id=id, key=ticket.key, source=self._source.name, role=self._source.role, **fields)

    def _ended(self, ticket: _Ticket) -> Event | None:
        source = self._source
        state = _name(ticket.state)
        if state in (*_CLOSED, *source.closed_states):
            why = f"is {state}"
        elif ticket.owner_id not in (None, _NOBODY) and _name(ticket.owner) not in source.logins:
            why = "is assigned to a person"
        elif source.groups and _name(ticket.group) not in source.groups:
            why = "is in another group"
        else:
            return None
        title = f"Ticket {ticket.id} {why}"
        return self._event(ticket, f"{why} {stamp(ticket.updated_at)}", title=title, effect=Effect.CANCEL)

    def _written(self, ticket: _Ticket, articles: list[_Article]) -> Iterator[IncomingEvent]:
        """What the customer wrote. What a person has answered already opens no task."""
        answered = max((each.id for each in articles if each.is_public_from("agent") and not each.marker), default=0)
        first = min(ticket.article_ids or [each.id for each in articles], default=0)
        for article in articles:
            # Answering an out-of-office reply would start a loop. A web form's mail has the same flag, but comes first.
            automatic = (article.preferences or {}).get("is-auto-response")
            if not article.is_public_from("customer") or (automatic and article.id > first):
                continue
            said = {"title": f"Ticket {ticket.id}", "ref": f"article:{article.id}"}
            if self._source.keep_text:
                said = {"title": ticket.title, "body": article.text()}
            effect = Effect.OPEN if article.id > answered else Effect.WAKE
            priority = _PRIORITIES.get(_name(ticket.priority), 5)
            yield IncomingEvent(self._event(ticket, f"article {article.id}", effect=effect, priority=priority, **said))

    def _ticket(self, key: str) -> _Ticket:
        _, number = address(key)
        return self._api.get(f"/tickets/{number}", _Ticket, _EXPAND)

    def _articles(self, ticket: _Ticket) -> list[_Article]:
        found = self._api.get(f"/ticket_articles/by_ticket/{ticket.id}", list[_Article], _EXPAND)
        return sorted(found, key=lambda article: article.id)

    def read(self, key: str) -> Thread:
        ticket = self._ticket(key)
        posts = []
        if self._source.groups and _name(ticket.group) not in self._source.groups:
            return Thread("", [], self._ended(ticket))
        for each in self._articles(ticket):
            note = ", internal note" if each.internal else ""
            by = f"{each.by or ''} ({_name(each.sender)}{note})".strip()
            posts.append(Post(f"article:{each.id}", by, each.text(), each.marker))
        return Thread(ticket.title, posts, self._ended(ticket))

    def send(self, key: str, text: str, marker: str, *, internal: bool) -> None:
        """A reply is an e-mail to the ticket's customer, whoever else wrote; without an address, a public note."""
        _, number = address(key)
        article = {
            "ticket_id": number,
            "body": f"{text}\n\n[ref {marker}]",
            "content_type": "text/plain",
            "type": "note",
            "sender": "Agent",
            "internal": internal,
        }
        if not internal:
            ticket = self._ticket(key)
            email = self._api.get(f"/users/{ticket.customer_id}", _User).email
            if email:
                article |= {"type": "email", "to": email, "subject": ticket.title}
        self._api.post("/ticket_articles", article)

    def changes(self, feed: str, start: datetime, since: datetime) -> Changes:
        # A search by condition is answered from the database; one by query, from an index that lags.
        query = _EXPAND | {
            "condition[ticket.updated_at][operator]": "after (absolute)",
            "condition[ticket.updated_at][value]": stamp(since),
            "sort_by": "updated_at",
            "order_by": "desc",
            "per_page": str(_PAGE),
        }
        tickets: dict[int, _Ticket] = {}
        for page in count(1):
            found = self._api.get("/tickets/search", list[_Ticket], query | {"page": str(page)})
            if page == 1:
                at = self._api.answered
            elif found and all(ticket.id in tickets for ticket in found) and len(found) == _PAGE:
                raise Unavailable(f"The search of {self._source.name} repeats its pages.")
            tickets |= {ticket.id: ticket for ticket in found}
            if len(found) < _PAGE:
                break
        return Changes(at, (each for id in sorted(tickets) for each in self._changed(tickets[id], start)))

    def _changed(self, ticket: _Ticket, start: datetime) -> Iterator[IncomingEvent]:
        ended = self._ended(ticket)
        if ended:
            yield IncomingEvent(ended, if_handled=True)
            return
        with suppress(Gone):  # deleted since the search
            yield from self._written(ticket, [each for each in self._articles(ticket) if each.created_at >= start])


connect = Zammad
