"""What a forge says about pull requests, as far as covey reads it."""

from datetime import datetime
from typing import NamedTuple

from msgspec import Struct, field

from covey.outside.forge_types import Label, User, Writing


class _RepositoryId(Struct):
    id: int = 0


class PullEnd(Struct):
    """The branch that a pull request comes from, or the one that it goes to."""

    ref: str = ""
    label: str = ""
    sha: str = ""
    repo: _RepositoryId | None = None


class ForgePull(Struct):
    number: int
    head: PullEnd
    base: PullEnd
    html_url: str = ""
    state: str = "open"
    draft: bool = False
    body: str | None = None
    merged_at: datetime | None = None

    @property
    def is_open(self) -> bool:
        return self.state == "open"

    def comes_from(self, branch: str) -> bool:
        """A fork may have a branch of the same name. Once the branch is deleted, Gitea has its name only as `label`."""
        is_own = self.head.repo is not None and self.head.repo == self.base.repo
        return is_own and branch in (self.head.ref, self.head.label)


class NewPull(NamedTuple):
    head: str
    base: str
    title: str
    body: str
    draft: bool


class _Rename(Struct):
    old: str = field(default="", name="from")


class HistoryItem(Writing):
    """A line of an issue's history, with the fields of both forges."""

    event: str = ""
    type: str = ""
    actor: User | None = None
    label: Label | None = None
    old_title: str = ""
    rename: _Rename | None = None


class IssueVersion(NamedTuple):
    """An issue's text as it was written, or as an edit left it."""

    at: datetime
    editor: User | None
    """`None` if the forge does not say."""
    text: str | None
    """`None` if it was deleted from the history."""


class ReviewComment(NamedTuple):
    """A comment on an issue or a pull request, a review's summary, or a comment on a line."""

    name: str
    """Its kind and its id, which no other has."""
    writing: Writing
    line: str = ""
    """Such as `line 12`, if it is about a line of `writing.path`."""
    hunk: str = ""
    """The part of the diff that ends with that line."""


class FailedCheck(NamedTuple):
    name: str
    summary: str
    url: str
    job: int = 0
    """Its job in GitHub Actions."""
