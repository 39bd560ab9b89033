"""What GitHub and Gitea have in common: issues, pull requests and comments."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from urllib.parse import parse_qs

from covey.errors import BadInput
from covey.outside.api import HttpApi, Query
from covey.outside.contract import Changes, Declined, Gone, IncomingEvent, Post, Thread, WebhookRequest
from covey.outside.forge_types import MARKER, Issue, Label, Payload, Remark, Repository, Subject, User, Writing
from covey.outside.webhook_request import decoded
from covey.protocol.formats.text import fold, listed
from covey.protocol.formats.times import stamp
from covey.protocol.settings.sources import Source, address
from covey.protocol.tasks.event import Effect, Event, event_id
from covey.protocol.tickets.content import TicketFiling

_MEMBERS_KEPT = timedelta(minutes=1)


class Forge(ABC):
    event_header: str
    listing: Query
    """How to ask for long pages."""

    def __init__(self, source: Source, api: HttpApi, clock: Callable[[], datetime]) -> None:
        self.source = source
        self.api = api
        self._clock = clock
        self._assignable: dict[tuple[str, str], bool] = {}
        self._asked_at = clock()

    @abstractmethod
    def is_member(self, subject: Subject, writing: Writing) -> bool:
        """Whether the writing itself shows that its writer belongs to a public repository."""

    @abstractmethod
    def can_be_assigned(self, repository: str, login: str) -> bool:
        """A test of membership that any token may make: only a repository's members can be assigned."""

    @abstractmethod
    def reopenings(self, subject: Subject) -> list[Writing]: ...

    @abstractmethod
    def reviews(self, subject: Subject) -> Iterator[Remark]:
        """Reviews and their comments on lines, each with the word for its kind."""

    @abstractmethod
    def reviewed(self, subject: Subject, payload: Payload) -> list[Remark]:
        """The same, for a delivery that may be about a review."""

    def is_push(self, request: WebhookRequest) -> bool:
        return request.headers.get(self.event_header) == "push"

    def events(self, request: WebhookRequest) -> list[IncomingEvent]:
        body = request.body
        name = request.headers.get(self.event_header, "")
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
            if payload.action == "closed" or subject.issue.state == "open":
                yield from self._ended(subject)
        elif subject.is_pull:
            for kind, writing in self.reviewed(subject, payload):
                yield from self._said(subject, kind, writing)
        elif payload.action == "opened":
            yield from self._opened(subject)
        elif payload.action == "reopened":
            # The payload has no id for a reopening. With a token, use the one in the issue's history, as polling does.
            told = Writing(id=int(subject.issue.updated_at.timestamp()), user=payload.sender)
            known = self.reopenings(subject) if self.source.token_env else []
            yield from self._opened(subject, known[-1] if known else told)

    def _key(self, subject: Subject) -> str:
        return f"{self.source.kind}:{'pull' if subject.is_pull else 'issue'}:{subject.name}"

    def _event(self, subject: Subject, what: str, effect: Effect, title: str, body: str = "") -> Event:
        key = self._key(subject)
        source = self.source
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
            self._assignable = {}
            self._asked_at = self._clock()
        if not (self.source.token_env and writing.login):
            return False
        who = (subject.repository.full_name, writing.login)
        if who not in self._assignable:
            self._assignable[who] = self.can_be_assigned(*who)
        return self._assignable[who]

    def _is_taken(self, subject: Subject) -> bool:
        return not subject.is_pull and not all(map(self._is_ours, subject.issue.assignees or ()))

    def _is_free(self, subject: Subject) -> bool:
        return subject.issue.state != "closed" and not self._is_taken(subject)

    def _opened(self, subject: Subject, again: Writing | None = None) -> Iterator[IncomingEvent]:
        issue = subject.issue
        if subject.is_pull or not self._is_free(subject) or self._is_ours((again or issue).user):
            return
        # Only the person who opened an issue and the repository's members can reopen it.
        trusted = (again and again.login != issue.login) or self._is_trusted(subject, issue)
        verb = "reopened" if again else "opened"
        what = f"{verb} {again.id}" if again else verb
        if trusted:
            body = f"{(again or issue).login} {verb} {subject.name}:\n\n{issue.body or ''}"
            yield IncomingEvent(self._event(subject, what, Effect.OPEN, issue.title, body))

    def _said(self, subject: Subject, kind: str, writing: Writing) -> Iterator[IncomingEvent]:
        """A stranger's words count only on their own issue, and only while the team has work on it."""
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
            merged = bool(issue.merged_at or (issue.pull_request and issue.pull_request.merged_at))
            title = f"{subject.name} is {'merged' if merged else 'closed'}"
            effect = Effect.WAKE if subject.is_pull else Effect.CANCEL
            yield IncomingEvent(
                self._event(subject, f"closed {stamp(issue.closed_at or issue.updated_at)}", effect, title)
            )
        elif self._is_taken(subject):
            title = f"{subject.name} is assigned to a person"
            event = self._event(subject, f"assigned {stamp(issue.updated_at)}", Effect.CANCEL, title)
            yield IncomingEvent(event, if_handled=True)

    def _writings(self, subject: Subject) -> list[Remark]:
        comments = self.api.pages(f"{subject.path('issues')}/comments", list[Writing], self.listing)
        found = [Remark("comment", each) for each in comments]
        if subject.is_pull:
            found += self.reviews(subject)
        return sorted(found, key=lambda remark: _time(remark.writing))

    def read(self, key: str) -> Thread:
        name, number = address(key)
        issue = self.api.get(f"/repos/{name}/issues/{number}", Issue)
        subject = Subject(self.api.get(f"/repos/{name}", Repository), issue, issue.pull_request is not None)
        posts = [Post("", issue.login, issue.body or "")]
        for kind, each in self._writings(subject):
            known = each.login == issue.login or self._is_ours(each.user) or self._is_trusted(subject, each)
            posts.append(Post("", _heading(kind, each), MARKER.sub("", each.body or ""), each.marker, not known))
        ended = next((event for event, _ in self._ended(subject) if event.effect is Effect.CANCEL), None)
        return Thread(issue.title, posts, ended)

    def send(self, key: str, text: str, marker: str, *, internal: bool) -> None:
        if internal:
            raise Declined(f"{self.source.name} has no internal notes.")
        name, number = address(key)
        self.api.post(f"/repos/{name}/issues/{number}/comments", {"body": f"{text}\n\n<!-- covey:{marker} -->"})

    def checked(self, key: str, filing: TicketFiling) -> TicketFiling:
        """GitHub would make a new label of a slip, and Gitea would pass over it."""
        name, _ = address(key)
        if filing.state and (fold(filing.state) != "closed" or ":issue:" not in key):
            raise BadInput("The only state that you can set is `closed`, and only on an issue.")
        labels = self.api.pages(f"/repos/{name}/labels", list[Label], self.listing) if filing.tags else ()
        known = {fold(label.name): label.name for label in labels}
        for tag in filing.tags:
            if fold(tag) not in known:
                raise BadInput(
                    f"{name} has no label `{tag}`.", f"It has: {listed(list(known.values()), 50) or 'none'}."
                )
        return TicketFiling(state=fold(filing.state), tags=tuple(known[fold(tag)] for tag in filing.tags))

    def file(self, key: str, filing: TicketFiling, note: str, marker: str) -> None:
        """Doing it again changes nothing, so it needs no marker."""
        name, number = address(key)
        if filing.tags:
            self.api.post(f"/repos/{name}/issues/{number}/labels", {"labels": filing.tags})
        if filing.state:
            self.api.send("PATCH", f"/repos/{name}/issues/{number}", {"state": filing.state})

    def changes(self, feed: str, start: datetime, since: datetime) -> Changes:
        query = {**self.listing, "state": "all", "since": stamp(since)}
        # The newest come first: one that joins the list meanwhile then repeats another instead of hiding it.
        pages = self.api.pages(f"/repos/{feed}/issues", list[Issue], query)
        first = next(pages, None)
        at = self.api.answered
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
            if self._is_free(subject) and not subject.is_pull:
                reopenings = self.reopenings(subject)
                if reopenings and reopenings[-1].created_at >= start:
                    yield from self._opened(subject, reopenings[-1])
            for kind, writing in self._writings(subject):
                if _time(writing) < start:
                    continue
                for said in self._said(subject, kind, writing):
                    # What an earlier poll passed over must not wake a task that has come since.
                    if not said.if_handled or _time(writing) >= since:
                        yield said
        if (issue.closed_at or issue.updated_at) >= start or issue.state != "closed":
            yield from self._ended(subject)


def _time(writing: Writing) -> datetime:
    return writing.submitted_at or writing.created_at


def _heading(kind: str, writing: Writing) -> str:
    detail = writing.path or writing.state.lower().replace("_", " ")
    heading = f"{writing.login}, {kind}"
    return f"{heading} ({detail})" if detail else heading
