"""Changes with their pull requests and reviews, as records that a door can put into the reader's language."""

from typing import NamedTuple

from covey.engine.workspace import Workspace
from covey.operations import changes, comparing
from covey.operations.changes import ChangeDetail, ChangeSummary
from covey.operations.comparing import ComparedFile
from covey.protocol.projects import changes as change_rules
from covey.protocol.projects.change import ProjectChange
from covey.protocol.pulls import pull_request
from covey.protocol.pulls.pull_request import PullRequest
from covey.protocol.reviews import review
from covey.protocol.reviews.review import Review
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks.task import UNFINISHED, State, Task


class ChangeFacts(NamedTuple):
    change: ProjectChange
    pull: PullRequest
    reviews: list[Review]
    unfinished: int
    failed: int
    """Like `unfinished`, a number of tasks."""
    has_forge: bool

    @property
    def is_published(self) -> bool:
        is_pushed = bool(self.change.head) and self.change.pushed == self.change.head
        return is_pushed and (bool(self.pull.number) or not self.has_forge)


class ChangeInFull(NamedTuple):
    facts: ChangeFacts
    detail: ChangeDetail
    files: list[ComparedFile]


def _facts(snapshot: Snapshot, summary: ChangeSummary) -> ChangeFacts:
    change = change_rules.lookup(snapshot, summary.id)
    project = snapshot.team.config.projects.get(change.project)
    return ChangeFacts(
        change=change,
        pull=pull_request.of_change(snapshot, change),
        reviews=review.of_work(snapshot, change.id),
        unfinished=snapshot.count(Task, state=UNFINISHED, key=f"change:{change.id}"),
        failed=snapshot.count(Task, state=State.FAILED, key=f"change:{change.id}"),
        has_forge=bool(project and project.source),
    )


def listed(workspace: Workspace) -> list[ChangeFacts]:
    """The open changes, and then the latest that have ended."""
    summaries = changes.listed(workspace, every=True)
    with workspace.read() as snapshot:
        return [_facts(snapshot, summary) for summary in summaries]


def in_full(workspace: Workspace, id: str, *, by_line: bool = False) -> ChangeInFull:
    from covey.engine.projects import clones

    detail = changes.show(workspace, id)
    summary = detail.change
    with workspace.read() as snapshot:
        facts = _facts(snapshot, summary)
    if not detail.commits:
        return ChangeInFull(facts, detail, [])
    objects = clones.clone_of(workspace, summary.project).objects
    files = comparing.files(objects, objects.diff(summary.start, summary.head), by_line=by_line)
    return ChangeInFull(facts, detail, files)
