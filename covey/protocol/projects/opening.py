"""When a task's turn in a change may begin, and what the change starts from."""

from typing import NamedTuple

from msgspec.structs import replace

from covey.errors import BadInput
from covey.protocol import format_version
from covey.protocol.formats.text import listed
from covey.protocol.layout import CONFIG
from covey.protocol.projects import lanes, membership
from covey.protocol.projects.change import ChangeState, ProjectChange, branch_name
from covey.protocol.pulls.pull_request import PullRequest
from covey.protocol.settings.projects import WORKSPACE
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import dependencies
from covey.protocol.tasks.task import UNFINISHED, Task
from covey.protocol.turns.turn import Result, Turn


class Hindrance(NamedTuple):
    """Why a task cannot begin a turn on its project now."""

    text: str
    remedy: str = ""
    """Empty if it passes by itself."""


def hindrance(snapshot: Snapshot, task: Task) -> Hindrance | None:
    project = membership.chosen(snapshot, task)
    if project == WORKSPACE:
        return None
    projects = snapshot.team.config.projects
    if not project:
        text = f"Task {task.id} names no project, and the team has {listed(list(projects))}."
        return Hindrance(text, f"`covey task edit {task.id} --project NAME` gives it one.")
    if project not in projects:
        remedy = f"Add the project, or run `covey task cancel {task.id}`."
        return Hindrance(f"Task {task.id} is on the project `{project}`, which {CONFIG} does not have.", remedy)
    try:
        membership.refuse_attached(snapshot.team.find(task.role or snapshot.team.lead), project)
    except BadInput as error:
        return Hindrance(error.message, f"`covey task edit {task.id} --role NAME` gives it to another role.")
    id = membership.change_id(snapshot, task)
    change = snapshot.get(ProjectChange, id)
    last = next(snapshot.find(Turn, key=f"lane:{lanes.of_change(id)}", newest=True, limit=1), None)
    if last and last.state is Result.OPEN:
        return Hindrance(f"{last.role} is working on change {id}, for task {last.task}.")
    if last and change is None:  # opening it anew would lose its commits
        text = f"The record of change {id} in {ProjectChange.folder}/ is gone, or cannot be read."
        return Hindrance(text, "Restore it from git's history.")
    pull = snapshot.get(PullRequest, id)
    if pull and pull.needs_decision:
        return Hindrance(f"Change {id}: {pull.reason}", f"`covey change show {id}` says how to go on.")
    return None if change and change.head else _without_foundation(snapshot, task)


def _without_foundation(snapshot: Snapshot, task: Task) -> Hindrance | None:
    below = _predecessors(snapshot, task)
    for change in below:
        unfinished = snapshot.find(Task, state=UNFINISHED, key=f"change:{change.id}")
        # A task that waits for another may be waiting for this one.
        awaited = next((other for other in unfinished if not dependencies.awaited(other)), None)
        if awaited:
            return Hindrance(f"Task {task.id} builds on change {change.id}, whose task {awaited.id} is unfinished.")
    tops = _tops(snapshot, below)
    if len(tops) < 2:
        return None
    return Hindrance(
        f"Task {task.id} comes after the changes {listed([change.id for change in tops])}, and can start from only "
        "one that is unmerged.",
        "Merge the others.",
    )


def _predecessors(snapshot: Snapshot, task: Task) -> list[ProjectChange]:
    """The open changes to its project that the task, or the first task of its change, comes `after`.

    One that ended without a commit stands for those that it came after itself.
    """
    project = membership.project_of(snapshot, task)
    found = []
    passed = {"", membership.change_id(snapshot, task)}
    pending = [task, snapshot.get(Task, task.change)]
    while pending:
        later = pending.pop()
        for link in later.after if later else ():
            earlier = dependencies.resolve(snapshot, link)
            change = snapshot.get(ProjectChange, earlier.change) if earlier and earlier.change not in passed else None
            if change is None or change.project != project or change.has_ended:
                continue
            passed.add(change.id)
            if change.state is ChangeState.OPEN:
                found.append(change)
            if not change.head:
                pending.append(earlier)
    return found


def _tops(snapshot: Snapshot, changes: list[ProjectChange]) -> list[ProjectChange]:
    """Those with commits that none of the others builds on."""
    with_commits = [change for change in changes if change.head]
    covered = set()
    for change in with_commits:
        below = snapshot.get(ProjectChange, change.stacked_on)
        while below and below.id not in covered:
            covered.add(below.id)
            below = snapshot.get(ProjectChange, below.stacked_on)
    return [change for change in with_commits if change.id not in covered]


def enter(draft: Draft, task: Task, id: str, title: str) -> Task:
    """For a claim: open the change if need be. Returns the task as a part of it, still to be saved."""
    format_version.require_newest(draft)
    project = membership.project_of(draft, task)
    stored = draft.get(ProjectChange, id)
    title = membership.without_mark(draft.team.config, title)
    change = stored or ProjectChange(id=id, project=project, title=title, branch=branch_name(id, title))
    if not change.head:
        tops = _tops(draft, _predecessors(draft, task))
        change = replace(change, state=ChangeState.OPEN, stacked_on=tops[0].id if tops else "")
    if change != stored:
        draft.put(change)
    return replace(task, project=project, change=id)
