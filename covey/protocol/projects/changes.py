"""Moving a change on and ending it."""

from msgspec.structs import replace

from covey.protocol import format_version
from covey.protocol.formats.text import one_line
from covey.protocol.projects import lanes
from covey.protocol.projects.change import ChangeState, HeadMove, ProjectChange
from covey.protocol.reviews import standing
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import backlog, chains
from covey.protocol.tasks.task import UNFINISHED, State, Task
from covey.protocol.turns.turn import open_turns


class HeadMoved(Exception):
    """The change is no longer at the head that a commit was made for."""


def lookup(snapshot: Snapshot, prefix: str) -> ProjectChange:
    return backlog.by_prefix(snapshot, ProjectChange, prefix, "covey change list --all", noun="change")


def tasks_of(snapshot: Snapshot, change: ProjectChange) -> list[Task]:
    """The oldest first."""
    return sorted(snapshot.find(Task, key=f"change:{change.id}"), key=lambda task: task.seq)


def chains_of(snapshot: Snapshot, change: ProjectChange) -> list[chains.Chain]:
    ids = dict.fromkeys(task.chain for task in tasks_of(snapshot, change) if task.chain and not task.parent)
    return [chain for chain in (snapshot.get(chains.Chain, id) for id in ids) if chain]


def is_running(snapshot: Snapshot, change: ProjectChange) -> bool:
    return lanes.of_change(change.id) in open_turns(snapshot)


def why_not_ready(snapshot: Snapshot, change: ProjectChange) -> str:
    """Why the change is not yet work to publish, as a clause. Nothing if it is."""
    if change.state is not ChangeState.OPEN:
        return f"it is {change.state}"
    tasks = tasks_of(snapshot, change)
    for task in tasks:
        if task.state in (*UNFINISHED, State.FAILED):
            return f"task {task.id} of {task.role} is {task.state}"
    for chain in chains_of(snapshot, change):
        if chain.state is not chains.ChainState.FINISHED:
            return f"its chain {chain.id} is {chain.state}"
    if change.conflicts:
        return "it has conflicts with the base"
    if not change.head:
        return "it has no commit"
    if tasks and tasks[0].state is State.CANCELLED:
        return "its first task was cancelled"
    return standing.why_not_passed(snapshot, change.id)


def move_head(draft: Draft, change: ProjectChange, move: HeadMove) -> ProjectChange:
    """Raises `HeadMoved`."""
    if change.head != move.old:
        raise HeadMoved
    bundles = change.bundles
    if move.bundle and move.new not in bundles:
        draft.place(change.bundle_path(move.new), move.bundle)
        bundles = (*bundles, move.new)
    return draft.put(replace(change, head=move.new, start=move.start, bundles=bundles, conflicts=move.conflicts))


def mark_pushed(draft: Draft, change: ProjectChange, head: str) -> ProjectChange:
    """The branch has `head`, so the bundles up to it are no longer needed."""
    needless = 0
    if head == change.head:
        needless = len(change.bundles)
    elif head in change.bundles:
        needless = change.bundles.index(head) + 1
    for pushed in change.bundles[:needless]:
        draft.write(change.bundle_path(pushed), None)
    return draft.put(replace(change, pushed=head, bundles=change.bundles[needless:]))


def end(draft: Draft, change: ProjectChange, state: ChangeState, why: str) -> ProjectChange:
    """Its tasks are cancelled, which also stops its running turn and its chain. The caller describes the commit.

    Bundles that were never pushed stay: they may be the only copy of the work, and another change may build on them.
    """
    for listed in tasks_of(draft, change):
        task = draft.get(Task, listed.id)  # it may have gone with its parent
        if task and backlog.may_move(task, State.CANCELLED):
            backlog.move(draft, task, State.CANCELLED, f"its change is {state}: {why}")
    return draft.put(replace(change, state=state, reason=one_line(why, 300)))


def apply_rules(draft: Draft) -> None:
    """A change whose tasks have ended without a commit has nothing to wait for."""
    if not draft.team.config.projects:
        return
    format_version.require_newest(draft)  # an older covey would pass over `projects:`, and work on the workspace
    for change in list(draft.find(ProjectChange, state=ChangeState.OPEN, key="no-commit")):
        if not draft.count(Task, state=(*UNFINISHED, State.FAILED), key=f"change:{change.id}"):
            draft.put(replace(change, state=ChangeState.EMPTY))
