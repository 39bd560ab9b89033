"""The author's side of the changes to projects."""

from typing import NamedTuple

from msgspec import Struct

from covey.engine.workspace import Workspace
from covey.errors import BadInput, Offline
from covey.protocol.layout import AUTHOR
from covey.protocol.projects import changes, lanes, membership
from covey.protocol.projects.change import ChangeState, ProjectChange
from covey.protocol.pulls import pull_request, standing
from covey.protocol.snapshot import Draft, Row, Snapshot
from covey.protocol.tasks.task import State
from covey.protocol.turns.turn import Turn

_ENDED = 50


class ChangeSummary(Struct, frozen=True, kw_only=True):
    id: str
    project: str
    title: str
    state: ChangeState
    branch: str
    start: str
    head: str
    is_pushed: bool
    stacked_on: str
    url: str
    """Of its pull request."""
    progress: str
    """What it waits for, or why it ended."""
    action: str
    """What the author can do about that."""


class ChangeCommit(Struct, frozen=True):
    commit: str
    subject: str
    turn: str
    """Empty for a merge of the base, or a person's commit."""


class ChangeDetail(Struct, frozen=True, kw_only=True):
    change: ChangeSummary
    tasks: list[Row]
    commits: list[ChangeCommit]
    """The oldest first."""
    diff: str


class DroppedChange(NamedTuple):
    change: ProjectChange
    cancelled: list[str]
    """The ids of the tasks that went with it."""


def _summary(snapshot: Snapshot, change: ProjectChange) -> ChangeSummary:
    found = standing.of_change(snapshot, change) if change.state is ChangeState.OPEN else None
    progress = change.reason
    if change.state is ChangeState.OPEN:
        progress = found.clause if found else changes.why_not_ready(snapshot, change) or "it is ready to be published"
    return ChangeSummary(
        id=change.id,
        project=change.project,
        title=change.title,
        state=change.state,
        branch=change.branch,
        start=change.start,
        head=change.head,
        is_pushed=bool(change.head) and change.pushed == change.head,
        stacked_on=change.stacked_on,
        url=pull_request.of_change(snapshot, change).url,
        progress=progress,
        action=found.action if found else "",
    )


def listed(workspace: Workspace, *, project: str = "", every: bool = False) -> list[ChangeSummary]:
    """The open changes, the oldest first. With `every`, the latest that have ended follow."""
    with workspace.look() as snapshot:
        key = f"project:{membership.spelled_out(snapshot.team.config, project)}" if project else ""
        found = list(snapshot.find(ProjectChange, state=ChangeState.OPEN, key=key))
        if every:
            ended = (ChangeState.MERGED, ChangeState.CANCELLED, ChangeState.EMPTY)
            found += snapshot.find(ProjectChange, state=ended, key=key, newest=True, limit=_ENDED)
        return [_summary(snapshot, change) for change in found]


def show(workspace: Workspace, id: str) -> ChangeDetail:
    from covey.engine.projects import clones
    from covey.store.git import diffs, history

    with workspace.look() as snapshot:
        change = changes.lookup(snapshot, id)
        config = snapshot.team.config
        summary = _summary(snapshot, change)
        tasks = [Row(t.id, t.title, t.role, t.state, t.priority) for t in changes.tasks_of(snapshot, change)]
        makers = {turn.commit: turn.id for turn in snapshot.find(Turn, key=f"lane:{lanes.of_change(change.id)}")}
    without_commits = ChangeDetail(change=summary, tasks=tasks, commits=[], diff="")
    if not change.head:
        return without_commits
    try:
        objects = clones.bring(workspace, config, change).objects
    except (BadInput, Offline) as error:
        workspace.warn(f"Its commits cannot be shown. {error}")
        return without_commits
    made = history.commits(objects.git, "--reverse", "--topo-order", change.head, f"^{change.start}", "--")
    commits = [ChangeCommit(oid, subject, makers.get(oid, "")) for oid, subject in made]
    edits = objects.diff(change.start, change.head)
    return ChangeDetail(change=summary, tasks=tasks, commits=commits, diff=diffs.patch(objects, edits) if edits else "")


def drop(workspace: Workspace, id: str) -> DroppedChange:
    """Cancel the change with its tasks. Its commits stay where they are."""
    workspace.actor.must_be_author("change drop")

    def cancel(draft: Draft) -> DroppedChange:
        change = changes.lookup(draft, id)
        if change.state is not ChangeState.OPEN:
            raise BadInput(f"Change {change.id} is {change.state} already.")
        tasks = changes.tasks_of(draft, change)
        cancelled = [task.id for task in tasks if task.state not in (State.DONE, State.CANCELLED)]
        draft.describe(AUTHOR, f"drop change {change.id}: {change.title}")
        return DroppedChange(changes.end(draft, change, ChangeState.CANCELLED, "you dropped it"), cancelled)

    return workspace.write(cancel)
