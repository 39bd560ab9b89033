"""Pull requests on Gitea."""

import html
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import count

from msgspec import Struct

from covey.outside.api import HttpApi
from covey.outside.contract import Declined, Locked
from covey.outside.forge_types import User, Writing
from covey.outside.gitea import Gitea
from covey.outside.pulls.host import PullHost
from covey.outside.pulls.shapes import FailedCheck, ForgePull, HistoryItem, IssueVersion, NewPull, ReviewComment
from covey.protocol.record import NEVER
from covey.protocol.settings.sources import Source

_PAGE = 50
_WRITING = ("write", "admin", "owner")
_CLOCKS_DIFFER = timedelta(days=1)
_JOB_PAGE = re.compile(r"/actions/runs/\d+/jobs/\d+$")
_MOST_VERSIONS = 20
"""Of more, Gitea forgets some."""
_MOMENT = re.compile(r'<relative-time [^>]*datetime="([^"]+)"')
_NOT_TEXT = re.compile(r"<span class='gd'>[^<]*</span>|<[^>]*>")
"""In a version's diff: what it removed, and the tags."""


class _ListedPull(ForgePull):
    created_at: datetime = NEVER


class _SubmittedReview(Writing):
    comments_count: int = 0


class _GiteaLineComment(Writing):
    position: int = 0
    """The line's number in the new file; `original_position` is that in the old one."""
    original_position: int = 0
    diff_hunk: str = ""
    resolver: User | None = None


class _GiteaStatus(Struct):
    status: str
    context: str
    description: str = ""
    target_url: str = ""


class _GiteaStatuses(Struct):
    statuses: list[_GiteaStatus] | None = None


class _RunOrJob(Struct):
    id: int
    html_url: str = ""


class _RunsOrJobs(Struct):
    workflow_runs: list[_RunOrJob] | None = None
    jobs: list[_RunOrJob] | None = None


class _GiteaAccess(Struct):
    permission: str


class _OrganisationTeam(Struct):
    id: int
    permission: str = ""
    units_map: dict[str, str] | None = None

    @property
    def writes(self) -> bool:
        return self.permission in ("admin", "owner") or (self.units_map or {}).get("repo.code") in _WRITING


class _ListedVersion(Struct):
    name: str
    """HTML, with the editor and the time."""
    value: int


class _ListedVersions(Struct):
    results: list[_ListedVersion] | None = None


class _VersionDiff(Struct, rename="camel"):
    diff_html: str


class GiteaPulls(PullHost):
    issues_only = {"type": "issues"}

    def __init__(self, source: Source, repository: str, clock: Callable[[], datetime]) -> None:
        super().__init__(Gitea(source, clock), repository)
        self._site = HttpApi(source, source.url.removesuffix("/api/v1"), "token ", clock)

    def find(self, branch: str, since: datetime) -> ForgePull | None:
        """Gitea finds one by its branch only together with its base, which anyone may have changed."""
        for each in self.api.pages(f"{self._root}/pulls", list[_ListedPull], {**self._listing, "state": "all"}):
            if each.comes_from(branch):
                return each
            if each.created_at < since - _CLOCKS_DIFFER:  # the newest come first
                break
        return None

    def open(self, new: NewPull) -> None:
        title = f"WIP: {new.title}" if new.draft else new.title
        self.api.post(f"{self._root}/pulls", {"head": new.head, "base": new.base, "title": title, "body": new.body})

    def reviews(self, number: int) -> Iterator[ReviewComment]:
        path = f"{self._root}/pulls/{number}/reviews"
        for review in self._every_review(path):
            if review.state in ("PENDING", "REQUEST_REVIEW"):
                continue
            yield ReviewComment(f"review {review.id}", review)
            lines = (
                self.api.get(f"{path}/{review.id}/comments", list[_GiteaLineComment]) if review.comments_count else []
            )
            for each in sorted(lines, key=lambda each: each.id):
                if not each.resolver:
                    line = f"line {each.position}" if each.position else f"removed line {each.original_position}"
                    yield ReviewComment(f"line comment {each.id}", each, line, each.diff_hunk)

    def _every_review(self, path: str) -> Iterator[_SubmittedReview]:
        """This list has no Link header, and is whole if no page is named."""
        return self.api.pages(path, list[_SubmittedReview])

    def failed_checks(self, commit: str) -> list[FailedCheck]:
        statuses: list[_GiteaStatus] = []
        for page in count(1):
            query = {"limit": _PAGE, "page": page}
            found = self.api.get(f"{self._root}/commits/{commit}/status", _GiteaStatuses, query).statuses or []
            statuses += found
            if len(found) < _PAGE:
                break
        failed = [each for each in statuses if each.status in ("failure", "error")]
        return [FailedCheck(each.context, each.description, each.target_url) for each in failed]

    def versions(self, number: int) -> list[IssueVersion] | None:
        """Only the issue's web page has them, and that takes no token: they cannot be had of a private repository."""
        path = f"/{self.repository}/issues/{number}/content-history"
        versions = []
        try:
            listed = self._site.get(f"{path}/list", _ListedVersions, {"comment_id": 0}).results or []
            for each in sorted(listed, key=lambda each: each.value):
                moment = _MOMENT.search(each.name)
                if not moment or len(listed) >= _MOST_VERSIONS:
                    return None
                diff = self._site.get(f"{path}/detail", _VersionDiff, {"comment_id": 0, "history_id": each.value})
                text = html.unescape(_NOT_TEXT.sub("", diff.diff_html))
                versions.append(IssueVersion(datetime.fromisoformat(moment[1]), None, text or None))
        except (Declined, Locked):
            return None
        return versions

    def renamings(self, number: int) -> Iterator[HistoryItem]:
        return self._history(number, "change_title")

    def _log(self, check: FailedCheck, commit: str) -> Iterable[str]:
        """Only a repository's owners may list its runs. Others get the log from the job's page, if that is public."""
        page = _JOB_PAGE.search(check.url)
        if not page:
            return ()
        with suppress(Declined):
            runs = self.api.get(f"{self._root}/actions/runs", _RunsOrJobs, {"head_sha": commit}).workflow_runs
            for run in runs or ():
                for job in self.api.get(f"{self._root}/actions/runs/{run.id}/jobs", _RunsOrJobs).jobs or ():
                    if job.html_url.endswith(page[0]):
                        return self.api.lines(f"{self._root}/actions/jobs/{job.id}/logs")
        return self._site.lines(f"/{self.repository}{page[0]}/logs")

    def _has_write_access(self, login: str) -> bool | None:
        """Those who can be assigned have write access, or are in a team that only reads."""
        if login not in self._logins(f"{self._root}/assignees"):
            return False
        try:
            teams = list(self.api.pages(f"{self._root}/teams", list[_OrganisationTeam]))
        except Declined as error:
            return True if "not owned by an organization" in error.hint else self._is_granted(login) or None
        if all(team.writes for team in teams):
            return True
        in_teams = [self._is_in(team, login) for team in teams if team.writes]
        if True in in_teams:
            return True
        granted = self._is_granted(login)
        return granted or (None if None in in_teams else granted)

    def _is_in(self, team: _OrganisationTeam, login: str) -> bool | None:
        """Only a team's members and the organisation's owners may list it."""
        with suppress(Declined):
            return login in self._logins(f"/teams/{team.id}/members")
        return None

    def _is_granted(self, login: str) -> bool | None:
        """Only administrators may ask, and the answer leaves out what a team has for the code alone."""
        with suppress(Declined):
            return self.api.get(f"{self._root}/collaborators/{login}/permission", _GiteaAccess).permission in _WRITING
        return None

    def _logins(self, path: str) -> set[str]:
        return {user.login.lower() for user in self.api.pages(path, list[User], self._listing)}

    def _labellings(self, number: int) -> Iterator[HistoryItem]:
        return (item for item in self._history(number, "label") if item.body == "1")  # empty if it was taken off

    def _closings(self, number: int) -> Iterator[HistoryItem]:
        return self._history(number, "close")

    def _history(self, number: int, kind: str) -> Iterator[HistoryItem]:
        history = self.api.pages(f"{self._root}/issues/{number}/timeline", list[HistoryItem])
        return (item for item in history if item.type == kind)
