"""GitHub, and GitHub Enterprise Server."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime

from covey.outside.api import HttpApi
from covey.outside.contract import WebhookRequest
from covey.outside.forge import Forge
from covey.outside.forge_types import Payload, Remark, Subject, User, Writing
from covey.outside.webhook_request import is_signed
from covey.protocol.settings.sources import Source

_MEMBERS = ("OWNER", "MEMBER", "COLLABORATOR")
_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_SECONDS_BETWEEN_POSTS = 1.0


class _IssueEvent(Writing):
    event: str = ""
    actor: User | None = None


def _base(url: str) -> str:
    if url.lower() in ("", "https://github.com"):
        return "https://api.github.com"
    return url if "://api." in url.lower() else url.removesuffix("/api/v3") + "/api/v3"


class GitHub(Forge):
    event_header = "x-github-event"
    listing = {"per_page": 100}

    def __init__(self, source: Source, clock: Callable[[], datetime]) -> None:
        api = HttpApi(source, _base(source.url), "Bearer ", clock, _HEADERS, conditional=True)
        super().__init__(source, api, clock)
        self.graphql = HttpApi(source, _base(source.url).removesuffix("/v3"), "Bearer ", clock)
        """It has a rate limit of its own."""
        self._next_post = 0.0

    def proves(self, request: WebhookRequest, secret: str) -> bool:
        return is_signed(request, secret, "x-hub-signature-256", "sha256", "sha256=")

    def is_member(self, subject: Subject, writing: Writing) -> bool:
        """One whose membership of the organisation is private shows as a contributor, or as nobody."""
        return writing.author_association.upper() in _MEMBERS

    def can_be_assigned(self, repository: str, login: str) -> bool:
        return self.api.exists(f"/repos/{repository}/assignees/{login}")

    def reopenings(self, subject: Subject) -> list[Writing]:
        if subject.issue.state_reason != "reopened":
            return []
        events = self.api.pages(f"{subject.path('issues')}/events", list[_IssueEvent], self.listing)
        found = [
            Writing(each.id, each.actor, created_at=each.created_at) for each in events if each.event == "reopened"
        ]
        return sorted(found, key=lambda each: each.id)

    def reviews(self, subject: Subject) -> Iterator[Remark]:
        for kind, section in (("review", "reviews"), ("line comment", "comments")):
            for each in self.api.pages(f"{subject.path('pulls')}/{section}", list[Writing], self.listing):
                if each.state != "PENDING":
                    yield Remark(kind, each)

    def reviewed(self, subject: Subject, payload: Payload) -> list[Remark]:
        if payload.action == "submitted" and payload.review:
            return [Remark("review", payload.review)]
        return [Remark("line comment", payload.comment)] if payload.action == "created" and payload.comment else []

    def send(self, key: str, text: str, marker: str, *, internal: bool) -> None:
        with self.paced():
            super().send(key, text, marker, internal=internal)

    @contextmanager
    def paced(self) -> Iterator[None]:
        """For a request that writes. GitHub asks for a pause between those."""
        time.sleep(max(0.0, self._next_post - time.monotonic()))
        try:
            yield
        finally:
            self._next_post = time.monotonic() + _SECONDS_BETWEEN_POSTS


connect = GitHub
