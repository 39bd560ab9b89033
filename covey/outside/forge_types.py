"""The JSON that GitHub and Gitea send, as far as covey reads it."""

import re
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct

from covey.protocol.record import NEVER

MARKER = re.compile(r"\n<!-- covey:(\w{12}) -->\s*\Z")
"""Ends each comment that covey sends. In a reply that quotes it, `> ` stands in front, so it does not match."""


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
        found = MARKER.search((self.body or "")[-100:])
        return found[1] if found else ""


class _Merge(Struct):
    merged_at: datetime | None = None


class Label(Struct):
    name: str = ""
    id: int = 0


class Issue(Writing, kw_only=True):
    number: int
    title: str = ""
    labels: list[Label] | None = None
    assignees: list[User] | None = None
    pull_request: _Merge | None = None
    merged_at: datetime | None = None
    closed_at: datetime | None = None
    updated_at: datetime = NEVER
    state_reason: str | None = None


class _Permissions(Struct):
    push: bool = True


class Repository(Struct):
    full_name: str
    private: bool = False
    archived: bool = False
    permissions: _Permissions | None = None
    """What the token's account may do."""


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


class Remark(NamedTuple):
    kind: str
    """`comment`, `review` or `line comment`."""
    writing: Writing


class Subject(NamedTuple):
    """An issue or a pull request, with its repository."""

    repository: Repository
    issue: Issue
    is_pull: bool

    @property
    def name(self) -> str:
        return f"{self.repository.full_name.lower()}#{self.issue.number}"

    def path(self, section: str) -> str:
        return f"/repos/{self.repository.full_name}/{section}/{self.issue.number}"
