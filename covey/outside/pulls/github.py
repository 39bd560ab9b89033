"""Pull requests on GitHub."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from itertools import count
from typing import Any

from msgspec import Struct, ValidationError, convert, field
from msgspec.structs import replace

from covey.outside.contract import Declined, Gone
from covey.outside.forge_types import User, Writing
from covey.outside.github import GitHub
from covey.outside.pulls.host import PullHost
from covey.outside.pulls.shapes import FailedCheck, ForgePull, HistoryItem, IssueVersion, NewPull, ReviewComment
from covey.protocol.settings.sources import Source

_PAGE = 100
_MOST_VERSIONS = 100
"""Of more, GitHub forgets some."""
_VERSIONS = """
query($owner: String!, $name: String!, $number: Int!, $most: Int!) {
  repository(owner: $owner, name: $name) {
    issue(number: $number) { userContentEdits(first: $most) { nodes { editedAt deletedAt diff editor { login } } } }
  }
}
"""


class _GitHubLineComment(Writing):
    line: int | None = None
    """It has none once the line has changed."""
    original_line: int | None = None
    side: str = ""
    subject_type: str = ""
    diff_hunk: str = ""
    pull_request_review_id: int | None = None


class _CheckOutput(Struct):
    title: str | None = None
    summary: str | None = None


class _App(Struct):
    slug: str = ""


class _CheckRun(Struct):
    id: int
    name: str
    conclusion: str | None = None
    html_url: str | None = None
    output: _CheckOutput = field(default_factory=_CheckOutput)
    app: _App | None = None


class _CheckRuns(Struct):
    check_runs: list[_CheckRun]


class _GitHubStatus(Struct):
    state: str
    context: str
    description: str | None = None
    target_url: str | None = None


class _GitHubStatuses(Struct):
    statuses: list[_GitHubStatus]


class _GitHubAccess(Struct):
    permission: str


class _ContentEdit(Struct, rename="camel"):
    edited_at: datetime
    deleted_at: datetime | None = None
    diff: str | None = None
    """Despite its name, the whole text."""
    editor: User | None = None


class _GraphAnswer(Struct):
    data: Any = None
    errors: list[Any] = []


class GitHubPulls(PullHost):
    def __init__(self, source: Source, repository: str, clock: Callable[[], datetime]) -> None:
        self._github = GitHub(source, clock)
        super().__init__(self._github, repository)

    def find(self, branch: str, since: datetime) -> ForgePull | None:
        query = {**self._listing, "state": "all", "head": f"{self.repository.partition('/')[0]}:{branch}"}
        found = [
            each for each in self.api.pages(f"{self._root}/pulls", list[ForgePull], query) if each.comes_from(branch)
        ]
        return max(found, key=lambda each: each.number, default=None)

    def open(self, new: NewPull) -> None:
        try:
            with self._github.paced():
                self.api.post(f"{self._root}/pulls", new._asdict())
        except Declined as error:
            if not (new.draft and "draft pull requests are not supported" in error.hint.lower()):
                raise
            self.open(new._replace(draft=False, title=f"Draft: {new.title}"))

    def edit(self, number: int, fields: Mapping[str, Any]) -> None:
        with self._github.paced():
            super().edit(number, fields)

    def reviews(self, number: int) -> Iterator[ReviewComment]:
        path = f"{self._root}/pulls/{number}"
        # The comments are read first: a review that is submitted between the two requests is then seen as such.
        lines = list(self.api.pages(f"{path}/comments", list[_GitHubLineComment], self._listing))
        reviews = list(self.api.pages(f"{path}/reviews", list[Writing], self._listing))
        withheld = {review.id for review in reviews if review.state in ("PENDING", "DISMISSED")}
        yield from (ReviewComment(f"review {review.id}", review) for review in reviews if review.id not in withheld)
        for each in lines:
            if each.pull_request_review_id not in withheld:
                yield ReviewComment(f"line comment {each.id}", each, _line(each), each.diff_hunk)

    def failed_checks(self, commit: str) -> list[FailedCheck]:
        """GitHub has checks and the older statuses. A token may lack the right to read either."""
        failed: list[FailedCheck] = []
        with suppress(Declined):
            failed += self._failed_runs(commit)
        with suppress(Declined):
            found = self.api.get(f"{self._root}/commits/{commit}/status", _GitHubStatuses, self._listing)
            for each in found.statuses:
                if each.state in ("failure", "error"):
                    failed.append(FailedCheck(each.context, each.description or "", each.target_url or ""))
        return failed

    def _failed_runs(self, commit: str) -> Iterator[FailedCheck]:
        for page in count(1):
            query = {"per_page": _PAGE, "page": page}
            runs = self.api.get(f"{self._root}/commits/{commit}/check-runs", _CheckRuns, query).check_runs
            for run in runs:
                if run.conclusion in ("failure", "timed_out"):
                    summary = "\n".join(filter(None, [run.output.title, run.output.summary]))
                    job = run.id if run.app and run.app.slug == "github-actions" else 0  # a job has its check's id
                    yield FailedCheck(run.name, summary, run.html_url or "", job)
            if len(runs) < _PAGE:
                return

    def versions(self, number: int) -> list[IssueVersion] | None:
        """Only the GraphQL API has them."""
        owner, _, name = self.repository.partition("/")
        variables = {"owner": owner, "name": name, "number": number, "most": _MOST_VERSIONS}
        try:
            answer = self._github.graphql.ask("/graphql", _GraphAnswer, {"query": _VERSIONS, "variables": variables})
            nodes = answer.data["repository"]["issue"]["userContentEdits"]["nodes"]
            edits = convert(nodes, list[_ContentEdit])
        except (Declined, ValidationError, KeyError, TypeError):
            return None
        if answer.errors or len(edits) >= _MOST_VERSIONS:
            return None
        found = [IssueVersion(each.edited_at, each.editor, None if each.deleted_at else each.diff) for each in edits]
        found.reverse()  # the newest came first, and some may share a second
        return sorted(found, key=lambda version: version.at)

    def renamings(self, number: int) -> Iterator[HistoryItem]:
        return (replace(item, old_title=item.rename.old) for item in self._history(number, "renamed") if item.rename)

    def _log(self, check: FailedCheck, commit: str) -> Iterable[str]:
        return self.api.lines(f"{self._root}/actions/jobs/{check.job}/logs") if check.job else ()

    def _has_write_access(self, login: str) -> bool | None:
        """`author_association` would not do: a member or a collaborator may have read access only."""
        try:
            access = self.api.get(f"{self._root}/collaborators/{login}/permission", _GitHubAccess)
        except Gone:
            return False
        except Declined:
            return None
        return access.permission in ("admin", "write")

    def _labellings(self, number: int) -> Iterator[HistoryItem]:
        return self._history(number, "labeled")

    def _closings(self, number: int) -> Iterator[HistoryItem]:
        return self._history(number, "closed")

    def _history(self, number: int, kind: str) -> Iterator[HistoryItem]:
        history = self.api.pages(f"{self._root}/issues/{number}/events", list[HistoryItem], self._listing)
        return (replace(item, user=item.actor) for item in history if item.event == kind)


def _line(comment: _GitHubLineComment) -> str:
    if comment.subject_type == "file" or not (comment.line or comment.original_line):
        return ""
    if comment.side == "LEFT":
        return f"removed line {comment.line or comment.original_line}"
    return f"line {comment.line}" if comment.line else f"line {comment.original_line} of an earlier version"
