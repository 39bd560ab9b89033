"""The backlog."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from covey.engine.workspace import Workspace
from covey.errors import BadInput
from covey.operations.outcomes import (
    Added,
    Cancelled,
    Edited,
    Reordered,
    Retried,
)
from covey.protocol.formats.text import fold, new_id, words
from covey.protocol.formats.validation import choice
from covey.protocol.layout import AUTHOR
from covey.protocol.projects import membership
from covey.protocol.settings.projects import WORKSPACE
from covey.protocol.snapshot import Draft, Row, Snapshot
from covey.protocol.tasks import backlog
from covey.protocol.tasks.task import AUTHORED, UNFINISHED, State, Task
from covey.store.repo_paths import digest
from covey.translation import later

SEARCH_RESULTS = 50


def add(
    workspace: Workspace,
    title: str,
    *,
    role: str = "",
    body: str = "",
    after: Sequence[str] = (),
    priority: int = 5,
    approval: bool = False,
    attach: Sequence[Path] = (),
    project: str = "",
    change: str = "",
) -> Added:
    """With `change`, the task adds to that open change. Otherwise, on a project, it opens one of its own."""
    from covey.operations import attaching
    from covey.protocol.offline_queue import NewTask

    workspace.actor.must_be_author("task add")
    workspace.catch_up()
    workspace.refuse_secrets_and_names(f"{title}\n{body}", "the task")
    task = Task(
        id=new_id(), title=title, role=role, body=body, after=tuple(after), priority=priority, approval=approval
    )
    with workspace.read() as snapshot:
        task = _on_project(snapshot, replace(task, project=project), change)
    filed = workspace.file([NewTask(task, attaching.read(workspace, attach))])
    return Added(task.id, filed.queued)


def _on_project(snapshot: Snapshot, task: Task, change: str) -> Task:
    if change:
        from covey.protocol.projects import changes

        joined = changes.lookup(snapshot, change)
        if joined.has_ended:
            raise BadInput(f"Change {joined.id} is {joined.state}.", "Add the task without it, to open a new one.")
        if task.project and membership.spelled_out(snapshot.team.config, task.project) != joined.project:
            raise BadInput(f"Change {joined.id} is on the project {joined.project}.")
        membership.refuse_attached(snapshot.team.find(task.role or snapshot.team.lead), joined.project)
        return replace(task, project=joined.project, change=joined.id)
    if not membership.chosen(snapshot, task) and snapshot.team.name(task.role):
        projects = ", ".join(snapshot.team.config.projects)
        raise BadInput(
            later("The task names no project."),
            later("Give it one of {projects}, or `{workspace}`.", projects=projects, workspace=WORKSPACE),
        )
    return task


def listed(workspace: Workspace, state: str = "", role: str = "") -> list[Row]:
    """Unfinished tasks, unless `state` names one or `all`; in the order in which they would run."""
    try:
        states = UNFINISHED if not state else () if fold(state) == "all" else (choice(State, state),)
    except ValueError as error:
        raise BadInput(f"{error}, all.") from None
    with workspace.look() as snapshot:
        if role and not snapshot.team.name(role):
            raise snapshot.team.unknown(role)
        for problem in snapshot.problems():
            workspace.warn(problem)
        return snapshot.rows(Task, state=states, role=fold(snapshot.team.name(role) or "") if role else None)


def show(workspace: Workspace, id: str) -> Task:
    with workspace.look() as snapshot:
        return backlog.lookup(snapshot, id)


def search(workspace: Workspace, text: str, limit: int = SEARCH_RESULTS) -> list[Task]:
    """Tasks in any state, the best first."""
    from covey.protocol.tasks import searching

    if not words(text):
        raise BadInput("There is no word to search for.")
    with workspace.look() as snapshot:
        return searching.matches(snapshot, text, limit)


def text_digest(task: Task) -> str:
    return digest(task.title, task.body)


def edit(workspace: Workspace, id: str, *, seen: str = "", **fields: Any) -> Edited:
    """Set the fields that are not `None`. With `seen`, only if that is still the task's `text_digest`."""
    workspace.actor.must_be_author("task edit")
    changes = {name: value for name, value in fields.items() if value is not None}
    workspace.refuse_secrets_and_names(f"{changes.get('title', '')}\n{changes.get('body', '')}", "the task")

    def change(draft: Draft) -> Edited:
        task = backlog.lookup(draft, id)
        edited = backlog.checked(draft, replace(task, **changes))
        if seen and text_digest(task) not in (seen, text_digest(edited)):
            raise BadInput(
                later("The task's title or description was changed meanwhile, so nothing is saved."),
                later("Read it, and save again to replace it with yours."),
            )
        if task.state is State.DONE:
            raise BadInput(later("Task {task} is done, and done is final.", task=task.id), later("Add a new task."))
        if task.state is State.IN_PROGRESS and edited.role != task.role:
            raise BadInput(
                later("{role} is working on task {task}.", role=task.role, task=task.id), "Run `covey release` first."
            )
        draft.describe(AUTHOR, f"edit task {task.id}: {edited.title}")
        if edited == task:
            return Edited(task, has_changed=False)
        differing = [name for name in AUTHORED if getattr(edited, name) != getattr(task, name)]
        return Edited(backlog.save(draft, edited, f"edited: {', '.join(differing)}"), has_changed=True)

    return workspace.write(change)


def stop_waiting(workspace: Workspace, id: str, link: str) -> Task:
    """End one wait of the task for another, and leave its other waits."""
    from covey.protocol.tasks import dependencies, retrying

    workspace.actor.must_be_author("task edit")

    def change(draft: Draft) -> Task:
        task = backlog.lookup(draft, id)
        draft.describe(AUTHOR, f"task {task.id} no longer waits for {link}")
        if link in task.after:
            others = tuple(other for other in task.after if other != link)
            task = backlog.save(draft, task, "edited: after", after=others)
        awaited = dependencies.awaited(task) if task.state is State.BLOCKED else ""
        return retrying.retry(draft, task) if awaited and link.startswith(awaited) else task

    return workspace.write(change)


def reorder(workspace: Workspace, id: str, other: str, *, behind: bool = False) -> Reordered:
    """Put an open task just before another, or just behind it. It takes that one's priority."""
    from covey.protocol.tasks import reordering

    workspace.actor.must_be_author("task reorder")

    def change(draft: Draft) -> Reordered:
        task = backlog.lookup(draft, id)
        neighbour = backlog.lookup(draft, other)
        return Reordered(reordering.put_beside(draft, task, neighbour, behind=behind), neighbour, behind, task.priority)

    return workspace.write(change)


def cancel(workspace: Workspace, id: str) -> Cancelled:
    """What it delegated is cancelled too, and the runs that work on any of them are stopped."""
    from covey.protocol.tasks import chains

    workspace.actor.must_be_author("task cancel")

    def change(draft: Draft) -> Cancelled:
        task = backlog.lookup(draft, id)
        delegated = [child.id for child in backlog.delegated(draft, task)]
        draft.describe(AUTHOR, f"cancel task {task.id}: {task.title}")
        chains.dismiss_with(draft, task)
        if delegated and not backlog.may_move(task, State.CANCELLED):
            backlog.cancel_delegated(draft, task)
            return Cancelled(task, delegated)
        return Cancelled(backlog.move(draft, task, State.CANCELLED, f"by {AUTHOR}"), delegated)

    return workspace.write(change)


def retry(workspace: Workspace, id: str, *, fresh: bool = False) -> Retried:
    """Open a task again that is not running or done. Its next run starts from its kept work, unless `fresh`."""
    from covey.operations import kept_work
    from covey.protocol.tasks import chains, retrying

    workspace.actor.must_be_author("task retry")

    def change(draft: Draft) -> Retried:
        task = backlog.lookup(draft, id)
        draft.describe(AUTHOR, f"retry task {task.id}: {task.title}")
        opened = retrying.retry(draft, task, fresh=fresh)
        chain = draft.get(chains.Chain, task.chain)
        goes_on = chain is not None and chain.task == task.id and chain.state is chains.ChainState.RUNNING
        return Retried(task.id, task.state is State.OPEN, opened.resume, chain=task.chain if goes_on else "")

    retried = workspace.write(change)
    if retried.resume and not kept_work.is_here(workspace, show(workspace, retried.task)):
        return retried._replace(lacks_work=True)
    return retried


def note(workspace: Workspace, id: str, text: str, by: str = AUTHOR) -> Task:
    from covey.operations import replies
    from covey.protocol.tasks import mid_turn_edits

    workspace.actor.must_be_author("note --task")
    workspace.refuse_secrets_and_names(text, "the note")
    text = replies.without_customer(workspace, id, text)
    nonce = new_id()

    def change(draft: Draft) -> Task:
        task = backlog.lookup(draft, id)
        draft.describe(AUTHOR, f"note on {task.id}: {text}")
        return mid_turn_edits.note(draft, task, by, text, nonce)

    return workspace.write(change)
