"""Gitea."""

from collections.abc import Callable, Iterator
from datetime import datetime
from zlib import crc32

from covey.outside.api import HttpApi
from covey.outside.contract import WebhookRequest
from covey.outside.forge import Forge
from covey.outside.forge_types import Payload, Remark, Subject, User, Writing
from covey.outside.webhook_request import is_signed
from covey.protocol.settings.sources import Source

_UNSUBMITTED = ("PENDING", "REQUEST_REVIEW")


class _GiteaReview(Writing):
    comments_count: int = 0


class _TimelineItem(Writing):
    type: str = ""


class Gitea(Forge):
    event_header = "x-gitea-event"
    listing = {"limit": 50}

    def __init__(self, source: Source, clock: Callable[[], datetime]) -> None:
        super().__init__(
            source, HttpApi(source, source.url.removesuffix("/api/v1") + "/api/v1", "token ", clock), clock
        )

    def proves(self, request: WebhookRequest, secret: str) -> bool:
        return is_signed(request, secret, "x-gitea-signature", "sha256")

    def is_member(self, subject: Subject, writing: Writing) -> bool:
        return writing.login == subject.name.partition("/")[0]

    def can_be_assigned(self, repository: str, login: str) -> bool:
        return any(user.login.lower() == login for user in self.api.pages(f"/repos/{repository}/assignees", list[User]))

    def reopenings(self, subject: Subject) -> list[Writing]:
        # This list has no Link header, and is whole if no page is named.
        history = self.api.pages(f"{subject.path('issues')}/timeline", list[_TimelineItem])
        return [each for each in history if each.type == "reopen"]

    def reviews(self, subject: Subject) -> Iterator[Remark]:
        path = f"{subject.path('pulls')}/reviews"
        for review in self.api.pages(path, list[_GiteaReview]):
            if review.state not in _UNSUBMITTED:
                lines = self.api.get(f"{path}/{review.id}/comments", list[Writing]) if review.comments_count else []
                review.body = "\n\n".join([review.body or "", *(f"{each.path}: {each.body}" for each in lines)])
                yield Remark("review", review)

    def reviewed(self, subject: Subject, payload: Payload) -> list[Remark]:
        """The payload has neither the review's id nor its comments on lines."""
        if not (payload.review and payload.sender):
            return []
        if self.source.token_env:
            theirs = [each for each in self.reviews(subject) if each.writing.login == payload.sender.login.lower()]
            return sorted(theirs, key=lambda each: each.writing.id)[-1:]
        state = payload.review.type.rpartition("_")[2]
        text = payload.review.content
        id = crc32(f"{payload.sender.login} {state} {subject.issue.updated_at} {text}".encode())
        return [Remark("review", Writing(id, payload.sender, text, state=state))]


connect = Gitea
