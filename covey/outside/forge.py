"""What GitHub and Gitea have in common: issues, pull requests and comments."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple
from urllib.parse import parse_qs

from msgspec import Struct

from covey.errors import BadInput
from covey.outside.api import HttpApi, Query
from covey.outside.contract import Changes, Declined, Gone, IncomingEvent, Post, Thread, WebhookRequest
from covey.outside.webhook_request import decoded
from covey.protocol.formats.times import stamp
from covey.protocol.record import NEVER
from covey.protocol.settings.sources import Source, address
from covey.protocol.tasks.event import Effect, Event, event_id

_MARKER = re.compile(r"\n<!-- covey:(\w{12}) -->\s*\Z")
"""A quotation of it has `> ` in front."""
_MEMBERS_KEPT = timedelta(minutes=1)


class User(Struct):
    login: str = ""
    id: int = 0
    type: str = ""


class Writing(Struct):
    """A comment, a review, a line of an issue's history, or the issue itself."""

    id: int = 0
    user: User | None = None
    body: str | None = None
    author_association: str = ""
    created_at: datetime = NEVER
    state: str = ""
    path: str = ""
    submitted_at: datetime | None = None

    @property
    def login(self) -> str:
        return self.user.login.lower() if self.user else ""

    @property
    def marker(self) -> str:
        return found[1] if (found := _MARKER.search((self.body or "")[-100:])) else ""


class _Merge(Struct):
    merged_at: datetime | None = None


class Issue(Writing, kw_only=True):
    number: int
    title: str = ""
    assignees: list[User] | None = None
    pull_request: _Merge | None = None
    merged_at: datetime | None = None
    closed_at: datetime | None = None
    updated_at: datetime = NEVER
    state_reason: str | None = None


class Repository(Struct):
    full_name: str
    private: bool = False


class _Review(Writing):
    """With the two fields that Gitea sends in place of the usual ones."""

    type: str = ""
    content: str = ""


class Payload(Struct):
    action: str = ""
    repository: Repository | None = None
    sender: User | None = None
    issue: Issue | None = None
    pull_request: Issue | None = None
    comment: Writing | None = None
    review: _Review | None = None


class Subject(NamedTuple):
    repository: Repository
    issue: Issue
    is_pull: bool

    @property
    def name(self) -> str:
        return f"{self.repository.full_name.lower()}#{self.issue.number}"

    def path(self, section: str) -> str:
        return f"/repos/{self.repository.full_name}/{section}/{self.issue.number}"


class Forge(ABC):
    event_header: str
    listing: Query
    """How to ask for long pages."""

    def __init__(self, source: Source, api: HttpApi, clock: Callable[[], datetime]) -> None:
        self.source, self.api, self._clock = source, api, clock
        self._assignable: dict[tuple[str, str], bool] = {}
        self._asked_at = clock()

    @abstractmethod
    def is_member(self, subject: Subject, writing: Writing) -> bool:
        """Whether the writing itself shows that its writer belongs to a public repository."""

    @abstractmethod
    def can_be_assigned(self, repository: str, login: str) -> bool:
        """Only a repository's people can, and any token may ask."""

    @abstractmethod
    def reopenings(self, subject: Subject) -> list[Writing]: ...

    @abstractmethod
    def reviews(self, subject: Subject) -> Iterator[tuple[str, Writing]]:
        """Reviews and their comments on lines, each with the word for its kind."""

    @abstractmethod
    def reviewed(self, subject: Subject, payload: Payload) -> list[tuple[str, Writing]]:
        """The same, for a delivery that may be about a review."""

    def is_push(self, request: WebhookRequest) -> bool:
        return request.headers.get(self.event_header) == "push"

    def arrivals(self, request: WebhookRequest) -> list[IncomingEvent]:
        return self.events(request)

    def events(self, request: WebhookRequest) -> list[IncomingEvent]:
        body, name = request.body, request.headers.get(self.event_header, "")
        if body.startswith(b"payload="):
            body = parse_qs(body.decode(errors="replace")).get("payload", [""])[0].encode()
        if not name:
            raise BadInput(f"The header {self.event_header} is missing.")
        if not name.startswith(("issues", "issue_comment", "pull_request")):
            decoded(body, dict)
            return []
        payload = decoded(body, Payload)
        issue = payload.issue or payload.pull_request
        if not (issue and payload.repository):
            raise BadInput("The body names no repository, or no issue or pull request.")
        subject = Subject(payload.repository, issue, bool(payload.pull_request or issue.pull_request))
        return list(self._delivered(name, subject, payload)) if self.source.covers(self._key(subject)) else []

    def _delivered(self, name: str, subject: Subject, payload: Payload) -> Iterator[IncomingEvent]:
        if name == "issue_comment":
            if payload.action == "created" and payload.comment:
                yield from self._said(subject, "comment", payload.comment)
        elif payload.action in ("closed", "assigned"):
            yield from self._ended(subject) if payload.action == "closed" or subject.issue.state == "open" else ()
        elif subject.is_pull:
            for kind, writing in self.reviewed(subject, payload):
                yield from self._said(subject, kind, writing)
        elif payload.action == "opened":
            yield from self._opened(subject)
        elif payload.action == "reopened":
            # The payload has no id for it. Where polling may find it too, both take the one in the issue's history.
            told = Writing(id=int(subject.issue.updated_at.timestamp()), user=payload.sender)
            known = self.reopenings(subject) if self.source.token_env else []
            yield from self._opened(subject, (known or [told])[-1])

    def _key(self, subject: Subject) -> str:
        return f"{self.source.kind}:{'pull' if subject.is_pull else 'issue'}:{subject.name}"

    def _event(self, subject: Subject, what: str, effect: Effect, title: str, body: str = "") -> Event:
        key, source = self._key(subject), self.source
        id = event_id(str(source.kind), f"{key} {what}")
        return Event(id=id, key=key, source=source.name, role=source.role, effect=effect, title=title, body=body)

    def _is_ours(self, user: User | None) -> bool:
        """The team's accounts, and bots unless they are trusted. Gitea's built-in accounts have ids below zero."""
        if user is None or user.login.lower() in self.source.trusted:
            return False
        return user.login.lower() in self.source.logins or user.type == "Bot" or user.id < 0

    def _is_trusted(self, subject: Subject, writing: Writing) -> bool:
        anyone = self.source.strangers or subject.repository.private
        if anyone or writing.login in self.source.trusted or self.is_member(subject, writing):
            return True
        if self._clock() - self._asked_at > _MEMBERS_KEPT:
            self._assignable, self._asked_at = {}, self._clock()
        known, who = self._assignable, (subject.repository.full_name, writing.login)
        if who not in known:
            known[who] = bool(self.source.token_env and writing.login) and self.can_be_assigned(*who)
        return known[who]

    def _is_taken(self, subject: Subject) -> bool:
        return not subject.is_pull and not all(map(self._is_ours, subject.issue.assignees or ()))

    def _is_free(self, subject: Subject) -> bool:
        return subject.issue.state != "closed" and not self._is_taken(subject)

    def _opened(self, subject: Subject, again: Writing | None = None) -> Iterator[IncomingEvent]:
        issue = subject.issue
        if subject.is_pull or not self._is_free(subject) or self._is_ours((again or issue).user):
            return
        # Only its writer and the repository's people can reopen an issue.
        trusted = (again and again.login != issue.login) or self._is_trusted(subject, issue)
        what = f"reopened {again.id}" if again else "opened"
        if trusted:
            body = f"{(again or issue).login} {what.split()[0]} {subject.name}:\n\n{issue.body or ''}"
            yield IncomingEvent(self._event(subject, what, Effect.OPEN, issue.title, body))

    def _said(self, subject: Subject, kind: str, writing: Writing) -> Iterator[IncomingEvent]:
        """A stranger is heard only on their own issue, and only while the team has work on it."""
        if writing.marker or self._is_ours(writing.user):
            return
        trusted = self._is_trusted(subject, writing)
        if trusted or writing.login == subject.issue.login:
            effect = Effect.FOLLOW if trusted and self._is_free(subject) else Effect.WAKE
            body = f"{_heading(kind, writing)}:\n\n{writing.body or ''}"
            event = self._event(subject, f"{kind} {writing.id}", effect, subject.issue.title, body)
            yield IncomingEvent(event, if_handled=not trusted)

    def _ended(self, subject: Subject) -> Iterator[IncomingEvent]:
        issue = subject.issue
        if issue.state == "closed":
            merged = issue.merged_at or (issue.pull_request and issue.pull_request.merged_at)
            title = f"{subject.name} is {'merged' if merged else 'closed'}"
            effect = Effect.WAKE if subject.is_pull else Effect.CANCEL
            yield IncomingEvent(
                self._event(subject, f"closed {stamp(issue.closed_at or issue.updated_at)}", effect, title)
            )
        elif self._is_taken(subject):
            title = f"{subject.name} is assigned to a person"
            event = self._event(subject, f"assigned {stamp(issue.updated_at)}", Effect.CANCEL, title)
            yield IncomingEvent(event, if_handled=True)

    def _writings(self, subject: Subject) -> list[tuple[str, Writing]]:
        comments = self.api.pages(f"{subject.path('issues')}/comments", list[Writing], self.listing)
        found = [*(("comment", each) for each in comments), *(self.reviews(subject) if subject.is_pull else ())]
        return sorted(found, key=lambda each: _time(each[1]))

    def read(self, key: str) -> Thread:
        name, number = address(key)
        issue = self.api.get(f"/repos/{name}/issues/{number}", Issue)
        subject = Subject(self.api.get(f"/repos/{name}", Repository), issue, issue.pull_request is not None)
        posts = [Post("", issue.login, issue.body or "")]
        for kind, each in self._writings(subject):
            known = each.login == issue.login or self._is_ours(each.user) or self._is_trusted(subject, each)
            posts.append(Post("", _heading(kind, each), _MARKER.sub("", each.body or ""), each.marker, not known))
        ended = next((event for event, _ in self._ended(subject) if event.effect is Effect.CANCEL), None)
        return Thread(issue.title, posts, ended)

    def send(self, key: str, text: str, marker: str, *, internal: bool) -> None:
        if internal:
            raise Declined(f"{self.source.name} has no internal notes.")
        name, number = address(key)
        self.api.post(f"/repos/{name}/issues/{number}/comments", {"body": f"{text}\n\n<!-- covey:{marker} -->"})

    def changes(self, feed: str, start: datetime, since: datetime) -> Changes:
        query = {**self.listing, "state": "all", "since": stamp(since)}
        # The newest come first: one that joins the list meanwhile then repeats another instead of hiding it.
        pages = self.api.pages(f"/repos/{feed}/issues", list[Issue], query)
        first, at = next(pages, None), self.api.answered
        if first is None:
            return Changes(at, iter(()))
        issues = {issue.number: issue for issue in (first, *pages)}
        repository = self.api.get(f"/repos/{feed}", Repository)
        subjects = [Subject(repository, issue, bool(issue.pull_request)) for _, issue in sorted(issues.items())]
        return Changes(at, (each for subject in subjects for each in self._changed(subject, start, since)))

    def _changed(self, subject: Subject, start: datetime, since: datetime) -> Iterator[IncomingEvent]:
        issue = subject.issue
        if issue.created_at >= start:
            yield from self._opened(subject)
        with suppress(Gone):  # deleted since the listing
            for again in self.reopenings(subject)[-1:] if self._is_free(subject) and not subject.is_pull else ():
                yield from self._opened(subject, again) if again.created_at >= start else ()
            for kind, writing in self._writings(subject):
                for said in self._said(subject, kind, writing) if _time(writing) >= start else ():
                    # What an earlier poll passed over must not wake a task that has come since.
                    yield from [said] if not said.if_handled or _time(writing) >= since else ()
        if (issue.closed_at or issue.updated_at) >= start or issue.state != "closed":
            yield from self._ended(subject)


def _time(writing: Writing) -> datetime:
    return writing.submitted_at or writing.created_at


def _heading(kind: str, writing: Writing) -> str:
    detail = writing.path or writing.state.lower().replace("_", " ")
    return f"{writing.login}, {kind}" + f" ({detail})" * bool(detail)
