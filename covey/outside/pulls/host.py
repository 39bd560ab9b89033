"""The pull requests of one repository: what GitHub and Gitea have in common."""

import re
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from covey.outside.api import Query
from covey.outside.contract import Declined, Gone
from covey.outside.forge import Forge
from covey.outside.forge_types import Issue, Repository, User, Writing
from covey.outside.pulls.shapes import FailedCheck, ForgePull, HistoryItem, IssueVersion, NewPull, ReviewComment
from covey.protocol.formats.times import stamp
from covey.protocol.settings.sources import SourceKind

_LOG_LINES = 60
_LOG_LINE_CHARS = 400
_LOG_NOISE = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?|\x1b\[[0-9;]*[A-Za-z]")
_ERROR_LINE = "##[error]"


class PullHost(ABC):
    """Every method may raise `OutsideError`."""

    issues_only: Query = {}
    """How to leave pull requests out of a list of issues, if the forge can."""

    def __init__(self, forge: Forge, repository: str) -> None:
        self.source = forge.source
        self.repository = repository
        self.api = forge.api
        self._listing = forge.listing
        self._root = f"/repos/{repository}"
        self.issue_keys = f"{self.source.kind}:issue:{repository}#"
        """How the key of each of its issues begins."""
        self._writers: dict[str, bool | None] = {}

    @abstractmethod
    def find(self, branch: str, since: datetime) -> ForgePull | None:
        """The newest pull request from the branch, in any state. The branch did not exist before `since`."""

    @abstractmethod
    def open(self, new: NewPull) -> None:
        """Makes one attempt. `find` then shows it."""

    @abstractmethod
    def reviews(self, number: int) -> Iterator[ReviewComment]:
        """Submitted reviews and their comments on lines."""

    @abstractmethod
    def failed_checks(self, commit: str) -> list[FailedCheck]: ...

    @abstractmethod
    def versions(self, number: int) -> list[IssueVersion] | None:
        """The oldest first, and none if the issue was never edited. `None` if the forge does not give them all."""

    @abstractmethod
    def renamings(self, number: int) -> Iterator[HistoryItem]:
        """Each time that the issue got another title, with `user` and `old_title` set."""

    @abstractmethod
    def _log(self, check: FailedCheck, commit: str) -> Iterable[str]: ...

    @abstractmethod
    def _has_write_access(self, login: str) -> bool | None: ...

    @abstractmethod
    def _labellings(self, number: int) -> Iterator[HistoryItem]:
        """Each time that a label was put on the issue, with `user` set."""

    @abstractmethod
    def _closings(self, number: int) -> Iterator[HistoryItem]:
        """Each time that the issue was closed, with `user` set."""

    def key(self, kind: str, number: int) -> str:
        """`kind` is `issue` or `pull`."""
        return f"{self.source.kind}:{kind}:{self.repository}#{number}"

    def why_no_push(self) -> str:
        """Why the token's account cannot push to the repository, or nothing."""
        token = f"The token in {self.source.token_env}"
        try:
            found = self.api.get(self._root, Repository)
        except Gone:
            return f"{token} finds no repository {self.repository} on {self.source.name}."
        if found.archived:
            return f"{self.repository} is archived."
        if found.permissions and not found.permissions.push and self._states_own_rights():
            return f"{token} may not push to {self.repository}."
        return ""

    def _states_own_rights(self) -> bool:
        """The token of an app or of a CI job belongs to no account, and `permissions` says nothing about it."""
        try:
            return self.api.get("/user", User).id > 0
        except Declined:  # Gitea declines a token that lacks the scope, and GitHub one that has no account
            return self.source.kind is SourceKind.GITEA

    def may_steer(self, user: User | None) -> bool | None:
        """Whether the person has write access or is `trusted`. `None` if the forge does not tell this token."""
        login = user.login.lower() if user else ""
        if login in self.source.trusted:
            return True
        if not user or not login or login in self.source.logins or user.type == "Bot" or user.id < 0:
            return False
        if login not in self._writers:
            self._writers[login] = self._has_write_access(login)
        return self._writers[login]

    def forget_rights(self) -> None:
        self._writers.clear()

    def pull(self, number: int) -> ForgePull:
        return self.api.get(f"{self._root}/pulls/{number}", ForgePull)

    def edit(self, number: int, fields: Mapping[str, Any]) -> None:
        self.api.send("PATCH", f"{self._root}/pulls/{number}", fields)

    def issue(self, number: int) -> Issue:
        return self.api.get(f"{self._root}/issues/{number}", Issue)

    def open_issues(self, label: str = "") -> list[Issue]:
        """The oldest first."""
        query = {**self._listing, **self.issues_only, "state": "open"}
        if label:
            query["labels"] = label
        found = {issue.number: issue for issue in self.api.pages(f"{self._root}/issues", list[Issue], query)}
        # Gitea passes over a label that it does not know, and then lists every issue.
        wanted = [
            issue for issue in found.values() if not issue.pull_request and (not label or has_label(issue, label))
        ]
        return sorted(wanted, key=lambda issue: issue.number)

    def changed(self, since: datetime) -> list[Issue]:
        """The issues and pull requests on which something has happened."""
        query = {**self._listing, "state": "all", "since": stamp(since)}
        return list(self.api.pages(f"{self._root}/issues", list[Issue], query))

    def labelling(self, number: int, label: str) -> HistoryItem | None:
        """When the label was last put on the issue, and by whom."""
        found = [item for item in self._labellings(number) if item.label and item.label.name.lower() == label.lower()]
        return max(found, key=lambda item: item.id, default=None)

    def closer(self, number: int) -> User | None:
        """Who last closed the issue."""
        last = max(self._closings(number), key=lambda item: item.id, default=None)
        return last.user if last else None

    def comments(self, number: int) -> Iterator[ReviewComment]:
        for each in self.api.pages(f"{self._root}/issues/{number}/comments", list[Writing], self._listing):
            yield ReviewComment(f"comment {each.id}", each)

    def log_end(self, check: FailedCheck, commit: str) -> str:
        """The lines up to the last error; what follows it is the runner tidying up. Nothing if there is no log."""
        last = deque[str](maxlen=_LOG_LINES)
        up_to_error: list[str] = []
        try:
            for line in self._log(check, commit):
                last.append(_LOG_NOISE.sub("", line)[:_LOG_LINE_CHARS])
                if last[-1].startswith(_ERROR_LINE):
                    up_to_error = list(last)
        except Declined:  # it has expired, or the token may not read it
            return ""
        return "\n".join(up_to_error or last)


def has_label(issue: Issue, label: str) -> bool:
    return any(each.name.lower() == label.lower() for each in issue.labels or ())
