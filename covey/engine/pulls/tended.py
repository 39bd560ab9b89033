"""A change and its pull request as they were read, and the commits that move them on."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from covey.engine.workspace import Workspace
from covey.protocol.alerts import notice
from covey.protocol.formats.text import one_line
from covey.protocol.layout import DISPATCHER
from covey.protocol.projects import changes
from covey.protocol.projects.change import ChangeState, ProjectChange
from covey.protocol.projects.changes import HeadMoved
from covey.protocol.pulls import pull_request
from covey.protocol.pulls.pull_request import BranchTrouble, PullState
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks.task import Task


class TendedChange:
    """It is read before the project's repository is asked. So whatever another machine has recorded here has already
    happened there, and a commit that rests on an older view is refused."""

    def __init__(self, workspace: Workspace, snapshot: Snapshot, change: ProjectChange) -> None:
        self._workspace = workspace
        self.change = change
        self.pull = pull_request.of_change(snapshot, change)
        self.is_ready = not changes.why_not_ready(snapshot, change)
        self.is_running = changes.is_running(snapshot, change)
        self.tasks = snapshot.count(Task, key=f"change:{change.id}")
        self.below = _unmerged_below(snapshot, change)
        """The change that it is stacked on, unless that is merged."""

    def commit(self, what: str, step: Callable[[Draft, ProjectChange], object]) -> None:
        """Raises `HeadMoved` if a turn, the author or another dispatcher has moved the change since it was read."""

        def change(draft: Draft) -> tuple[ProjectChange, pull_request.PullRequest, bool]:
            current = draft.get(ProjectChange, self.change.id)
            if current is None or _position(current) != _position(self.change):
                raise HeadMoved
            draft.describe(DISPATCHER, f"change {current.id}: {what}")
            step(draft, current)
            current = draft.get(ProjectChange, current.id) or current
            return current, pull_request.of_change(draft, current), not changes.why_not_ready(draft, current)

        self.change, self.pull, self.is_ready = self._workspace.transact(change)

    def note(self, what: str, **fields: Any) -> None:
        """Change the pull request's record. It makes no commit if the record says so already."""
        if replace(self.pull, **fields) != self.pull:
            self.commit(what, lambda draft, change: update(draft, change, **fields))

    def flag(self, trouble: BranchTrouble, reason: str) -> None:
        """The same trouble again makes no commit, whatever its wording."""
        if self.pull.trouble is not trouble:
            self.note(reason, trouble=trouble, reason=one_line(reason, 600))

    def end(self, state: ChangeState, why: str, *, is_closed: bool = True, tell: str = "") -> None:
        """`is_closed` says that nothing is left to close on the forge. `tell` is a notice for the author."""

        def step(draft: Draft, change: ProjectChange) -> None:
            changes.end(draft, change, state, why)
            pull_state = PullState.CLOSED if is_closed else PullState.OPEN
            update(draft, change, state=pull_state, trouble=None, reason="", requested=False)
            if tell:
                notice.raise_(draft, tell)

        self.commit(f"{state}: {why}", step)


def update(draft: Draft, change: ProjectChange, /, **fields: Any) -> None:
    draft.put(replace(pull_request.of_change(draft, change), **fields))


def _position(change: ProjectChange) -> tuple[str, ...]:
    return change.state, change.head, change.start, change.pushed


def _unmerged_below(snapshot: Snapshot, change: ProjectChange) -> ProjectChange | None:
    """A change in the middle of a stack may have been merged into the one below it."""
    passed = {change.id}
    below = snapshot.get(ProjectChange, change.stacked_on)
    while below and below.state is ChangeState.MERGED and below.id not in passed:
        passed.add(below.id)
        was_restacked = (
            pull_request.of_change(snapshot, below).target == snapshot.team.config.projects[change.project].base
        )
        below = None if was_restacked else snapshot.get(ProjectChange, below.stacked_on)
    return below if below and below.id not in passed else None
