"""One round over a project: asking its repository and its forge what has happened, and moving its changes on."""

from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, timedelta

import msgspec

from covey.engine.projects import clones
from covey.engine.pulls import upstream
from covey.engine.pulls.branch import BranchKeeper
from covey.engine.pulls.issues import IssueIntake
from covey.engine.pulls.listening import Listener
from covey.engine.pulls.opening import PullKeeper
from covey.engine.pulls.tended import TendedChange
from covey.engine.workspace import Workspace
from covey.errors import BadInput, Busy, CoveyError
from covey.outside.contract import Declined, Gone, Unavailable
from covey.outside.pulls.choosing import pull_host
from covey.outside.pulls.host import PullHost
from covey.outside.pulls.shapes import ForgePull
from covey.protocol.alerts import notice
from covey.protocol.projects.change import ChangeState, ProjectChange
from covey.protocol.projects.changes import HeadMoved
from covey.protocol.pulls.pull_request import BranchTrouble, PullRequest, PullState
from covey.protocol.settings.config import Config
from covey.protocol.settings.sources import address
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks.task import UNFINISHED, Task
from covey.store.pulls import pushing
from covey.store.repo_paths import digest

_OVERLAP = timedelta(seconds=60)
"""A change can show in a listing later than its own time says."""
_CLOCKS_DIFFER = timedelta(hours=1)
_LOOK_BACK = 86400.0
_TRIES = 3
"""So often a change that keeps moving is tended again before it waits for the next poll."""


class _IssueCursor(msgspec.Struct, frozen=True):
    start: datetime
    """Issues that were opened before this are taken only by a label or a command."""
    since: datetime


def to_tend(snapshot: Snapshot, project: str) -> list[ProjectChange]:
    """Open changes with a commit, and ended ones whose pull request is still to be closed. The oldest first."""
    found = snapshot.find(ProjectChange, state=ChangeState.OPEN)
    listed = {change.id: change for change in found if change.head}
    for row in snapshot.rows(PullRequest, state=PullState.OPEN):
        ended = None if row.id in listed else snapshot.get(ProjectChange, row.id)
        if ended and ended.has_ended:
            listed[ended.id] = ended
    return sorted((change for change in listed.values() if change.project == project), key=lambda change: change.seq)


class ProjectRounds:
    """Any number of machines may make rounds at once, and each may be killed at any point."""

    def __init__(self, workspace: Workspace, config: Config, name: str) -> None:
        """Raises `BadInput`."""
        self._workspace = workspace
        self._config = config
        self._name = name
        self._project = config.projects[name]
        self.forge = upstream.forge_of(workspace, config, name)
        self._host = pull_host(self.forge.source, self.forge.name, workspace.now) if self.forge else None
        self._has_listed_labels = False
        self._next_cursor: _IssueCursor | None = None
        self._unread: set[int] | None = None
        """The pull requests on which something has happened at the last poll. `None` if that may be any."""

    def run(self, due: Collection[str], *, everything: bool) -> None:
        """Tend the `due` changes, or poll `everything`."""
        self._workspace.require_name_list()
        if self._host:
            self._host.forget_rights()
            if everything:
                self._take_in_alone(self._host)
        moved = self._tend(due, everything=everything)
        for _ in range(_TRIES):
            if moved:
                moved = self._tend(moved, everything=False)
        if self._host and self._next_cursor and everything and not moved:
            self._workspace.repo.local.save(self._cursor_file(self._host), msgspec.to_builtins(self._next_cursor))

    def _tend(self, due: Collection[str], *, everything: bool) -> set[str]:
        """Returns the changes that moved meanwhile."""
        with self._workspace.read() as snapshot:
            left = {change.id for change in to_tend(snapshot, self._name) if everything or change.id in due}
        moved = set[str]()
        while left:
            left = self._tend_until_tests(left, due, moved)
        return moved

    def _tend_until_tests(self, ids: set[str], due: Collection[str], moved: set[str]) -> set[str]:
        """Tests take long, so what was read before them is out of date. Returns the changes that are left."""
        with self._workspace.read() as snapshot:
            listed = [change for change in to_tend(snapshot, self._name) if change.id in ids]
            tended = [TendedChange(self._workspace, snapshot, change) for change in listed]
        origin = upstream.origin_of(self._workspace, self._config, self._name)
        tips = pushing.tips(clones.clone_of(self._workspace, self._name), origin, self._project.base)
        for place, each in enumerate(tended, 1):
            branch = BranchKeeper(self._workspace, self._config, origin, tips, each)
            try:
                self._tend_alone(each, branch, due)
            except HeadMoved:
                moved.add(each.change.id)
            if branch.has_run_tests:
                return {later.change.id for later in tended[place:]}
        return set()

    def _tend_alone(self, tended: TendedChange, branch: BranchKeeper, due: Collection[str]) -> None:
        """What fails for one change stops only that change."""
        try:
            if self._host:
                self._tend_with_forge(self._host, tended, branch, tended.change.id in due)
            elif tended.change.has_ended:
                tended.note("has ended", state=PullState.CLOSED, trouble=None, reason="")
            elif branch.keep():
                tended.note("its branch is ready", requested=False, target=branch.target)
        except (Busy, Unavailable):
            raise
        except CoveyError as error:
            tended.flag(BranchTrouble.FAILED, str(error))
        else:
            if tended.pull.trouble is BranchTrouble.FAILED:
                tended.note("works again", trouble=None, reason="")

    def _tend_with_forge(self, host: PullHost, tended: TendedChange, branch: BranchKeeper, is_due: bool) -> None:
        keeper = PullKeeper(self._workspace, host, tended, branch.target)
        listener = Listener(self._workspace, host)
        if tended.change.has_ended:
            return keeper.close()
        pull = tended.pull
        is_unread = self._unread is None or pull.number in self._unread
        is_stirred = is_due or is_unread or pull.trouble or branch.remote != tended.change.pushed
        if is_stirred or (tended.is_ready and (branch.has_moved or not pull.number)):
            found = self._look(host, tended, keeper, branch)
            if tended.change.has_ended:
                return None
            # The base must not leak into a pull request that a person has pointed at another branch.
            is_redirected = found and found.base.ref not in (pull.target, branch.target, self._project.base)
            if branch.keep(merges_target=not is_redirected) and (tended.is_ready or tended.pull.requested):
                self._publish(tended, keeper, found)
            if found and not (tended.pull.needs_decision or tended.change.has_ended):
                listener.hear_reviews(tended)
        change = tended.change
        if tended.is_ready and tended.pull.number and not tended.pull.needs_decision and change.pushed == change.head:
            listener.hear_ci(tended)
        return None

    def _look(self, host: PullHost, tended: TendedChange, keeper: PullKeeper, branch: BranchKeeper) -> ForgePull | None:
        """End the change if the forge says so. A merge closes the issue too, so the issue is read first."""
        with self._workspace.read() as snapshot:
            key = keeper.issue(snapshot)
        issue = None
        with suppress(Gone):
            issue = host.issue(address(key)[1]) if key else None
        if not tended.pull.number:
            keeper.open(only_look=True)
        found = host.pull(tended.pull.number) if tended.pull.number else None
        if found and not found.is_open:
            _end(tended, found, has_branch=bool(branch.remote))
        elif issue and issue.state == "closed" and self._intake(host).cancel(issue):
            raise HeadMoved
        return found

    def _publish(self, tended: TendedChange, keeper: PullKeeper, found: ForgePull | None) -> None:
        if found:
            keeper.refresh(found)
            keeper.answer()
        else:
            keeper.queue()
            keeper.open()

    def _intake(self, host: PullHost) -> IssueIntake:
        return IssueIntake(self._workspace, host, self._name, self._project)

    def _cursor_file(self, host: PullHost) -> str:
        return f"polls/project-{digest(self._name, host.source.name, host.repository)}"

    def _cursor(self, host: PullHost) -> _IssueCursor:
        with suppress(msgspec.ValidationError):
            return msgspec.convert(self._workspace.repo.local.load(self._cursor_file(host)), _IssueCursor)
        with self._workspace.read() as snapshot:
            issues = (f"about:{host.issue_keys}", f"about:{host.issue_keys}~")
            work = [*to_tend(snapshot, self._name), *snapshot.find(Task, state=UNFINISHED, key=issues)]
        look_back = host.source.look_back
        start = snapshot.now - timedelta(seconds=_LOOK_BACK if look_back is None else look_back)
        return _IssueCursor(start, min([start, *(each.created - _CLOCKS_DIFFER for each in work)]))

    def _take_in_alone(self, host: PullHost) -> None:
        """If issues cannot be read or taken, changes are still published. The cursor stays, so none is missed."""
        try:
            self._take_in(host)
        except (BadInput, Declined) as error:
            self._unread = None
            said = error.message if isinstance(error, Declined) else str(error)
            text = f"The issues of the project {self._name} are not taken in. {said}"
            self._workspace.transact(lambda draft: notice.raise_once(draft, text))

    def _take_in(self, host: PullHost) -> None:
        """The cursor stays while nothing happens, so that the same request can be answered with `Not Modified`."""
        cursor = self._cursor(host)
        changed = host.changed(cursor.since)
        if changed:
            cursor = _IssueCursor(cursor.start, max(cursor.since, host.api.answered - _OVERLAP))
        self._unread = {issue.number for issue in changed if issue.pull_request}
        intake = self._intake(host)
        issues = {issue.number: issue for issue in changed if not issue.pull_request}
        if self._project.label and not self._has_listed_labels:
            labelled = host.open_issues(self._project.label)
            issues |= {issue.number: issue for issue in labelled if not intake.is_being_worked_on(issue)}
        for number in sorted(issues):
            intake.consider(issues[number], cursor.start)
        self._has_listed_labels = True
        self._next_cursor = cursor


def _end(tended: TendedChange, found: ForgePull, *, has_branch: bool) -> None:
    change = tended.change
    name = f"pull request #{found.number}"
    if found.merged_at:
        left = ""
        if change.head != change.pushed:
            left = f"Change {change.id} had commits that were not pushed yet when its {name} was merged."
            left += f" `covey change show {change.id}` shows them."
        tended.note(f"was merged into {found.base.ref}", target=found.base.ref)
        tended.end(ChangeState.MERGED, f"{name} was merged", tell=left)
    elif has_branch:
        tended.end(ChangeState.CANCELLED, f"{name} was closed")
    else:  # deleting the branch closes the pull request
        told = (
            f"The branch {change.branch} was deleted and its {name} is closed, so change {change.id} is cancelled. "
            f"If that was a slip, `covey change publish {change.id}` brings it back."
        )
        tended.end(ChangeState.CANCELLED, f"{name} was closed, and its branch deleted", tell=told)
