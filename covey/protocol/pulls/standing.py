"""Where each published change stands, for the author."""

from datetime import timedelta
from typing import NamedTuple

from covey.protocol.formats.text import listed, one_line
from covey.protocol.projects import changes, lanes
from covey.protocol.projects.change import ChangeState, ProjectChange
from covey.protocol.pulls import pull_request
from covey.protocol.pulls.pull_request import BranchTrouble, PullRequest
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks.task import UNFINISHED, State, Task
from covey.protocol.tickets.outbox import Outgoing, Stage
from covey.protocol.turns.turn import last_ended

_PATIENCE = timedelta(minutes=5)


class ChangeStanding(NamedTuple):
    text: str
    clause: str
    """The same for a place that names the change already."""
    action: str
    is_stuck: bool
    """Otherwise it waits for a person's review."""


def of_change(snapshot: Snapshot, change: ProjectChange) -> ChangeStanding | None:
    """Nothing while the team or a dispatcher has the next move."""
    pull = pull_request.of_change(snapshot, change)
    title = one_line(change.title, 60)
    if pull.trouble:
        return ChangeStanding(f"Change {change.id} ({title}): {pull.reason}", pull.reason, remedy(change, pull), True)
    if snapshot.count(Task, state=(*UNFINISHED, State.FAILED), key=f"change:{change.id}"):
        return None
    if change.conflicts:
        action = f"Add a task for that to the change, or run `covey change drop {change.id}`."
        conflicts = f"has conflicts in {listed(change.conflicts)}"
        return ChangeStanding(f"Change {change.id} ({title}) {conflicts}.", f"it {conflicts}", action, True)
    if not change.head:
        return None
    project = snapshot.team.config.projects.get(change.project)
    if change.pushed != change.head or (project and project.source and not pull.number):
        why = changes.why_not_ready(snapshot, change) or _why_late(snapshot, change, pull)
        if not why:
            return None
        action = f"`covey change publish {change.id}` publishes it as a draft."
        unpublished = f"is not published: {why}"
        return ChangeStanding(f"Change {change.id} ({title}) {unpublished}.", f"it {unpublished}", action, True)
    if pull.number:
        name = f"{'Draft' if pull.draft else 'Pull request'} #{pull.number}"
        failing = f" (CI fails: {listed(pull.failing, 3)})" if pull.failing else ""
        text = f"{name} in {change.project} waits for you: {title}{failing}"
        return ChangeStanding(text, f"{name.lower()} waits for you{failing}", f"Review it: {pull.url}", False)
    if project:
        text = f"The branch {change.branch} in {change.project} waits for you: {title}"
        diff = f"git diff {pull.target or project.base}...{change.branch}"
        action = f"Review it in that repository with `{diff}`, and merge it."
        return ChangeStanding(text, f"its branch {change.branch} waits for you", action, False)
    return None


def _why_late(snapshot: Snapshot, change: ProjectChange, pull: PullRequest) -> str:
    """Nothing in the first minutes after its last turn, or if only a merge of the base is on its way."""
    last = last_ended(snapshot, f"lane:{lanes.of_change(change.id)}")
    if not (last and last.ended) or snapshot.now - last.ended < _PATIENCE:
        return ""
    if change.pushed not in ("", change.head) and last.head != change.head:
        return ""
    opening = snapshot.get(Outgoing, pull.opening)
    if opening and opening.state is Stage.FAILED:
        return opening.reason.rstrip(".")
    below = snapshot.get(ProjectChange, change.stacked_on)
    if below and below.state is ChangeState.OPEN and below.pushed != below.head:
        return f"it builds on change {below.id}, which goes first"
    return "no dispatcher has pushed it yet"


def remedy(change: ProjectChange, pull: PullRequest) -> str:
    goes_on = {
        BranchTrouble.DELETED: "pushes it again",
        BranchTrouble.REWRITTEN: "goes on from the branch as it is now",
        BranchTrouble.BASE_REWRITTEN: "carries the change over to the base as it is now",
        BranchTrouble.ORPHANED: "goes on without that change's work",
    }
    if pull.trouble not in goes_on:
        return "Its commits are kept, and covey keeps trying."
    publish = f"`covey change publish {change.id}` {goes_on[pull.trouble]}"
    return f"Its commits are kept. {publish}, and `covey change drop {change.id}` gives it up."
