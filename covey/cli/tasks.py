"""`covey task`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer

from covey.cli import options, terminal
from covey.cli.options import As, Attach, Json, TaskId, role_option
from covey.errors import BadInput
from covey.operations import tasks, wording
from covey.operations.views import task_view
from covey.protocol.tasks.task import Task

app = options.group()
task_app = options.group()
app.add_typer(task_app, name="task", help="Add, list and change tasks.")

After = Annotated[
    list[str] | None,
    typer.Option(metavar="ID", autocompletion=options.complete_task, help="Run it when that task is done."),
]


ProjectOption = Annotated[
    str, typer.Option(metavar="NAME", show_default=False, help="The project to work on, or `workspace`.")
]


def _as_json(task: Task) -> dict[str, Any]:
    from covey.protocol.tasks.backlog import notes

    return msgspec.structs.asdict(task) | {"notes": notes(task)}


@task_app.command()
def add(
    title: str,
    role: Annotated[str, role_option("The role that does it.")] = "",
    body: Annotated[str, typer.Option(show_default=False, help="What to do; `-` reads standard input.")] = "",
    after: After = None,
    priority: Annotated[int, typer.Option(help="1 (first) to 9.")] = 5,
    approval: Annotated[bool, typer.Option("--approval", help="Commit its work only when you approve it.")] = False,
    attach: Attach = None,
    project: ProjectOption = "",
    change: Annotated[str, typer.Option(metavar="ID", show_default=False, help="Add to that open change.")] = "",
    as_role: As = "",
) -> None:
    """Add a task and print its id. Without --role it goes to the lead, or inside a turn to the role that adds it.

    Example: `covey task add "Read chapters 1-10" --role krytyk`
    """
    body = terminal.text_or_stdin(body)
    links = tuple(after or ())
    if not terminal.actor().named(as_role).is_author:
        from covey.cli.role_verbs import reply_to

        options.refuse_attachments(attach)
        if change:
            raise BadInput("--change is the author's.", "A task that you file without --project joins your own change.")
        given: dict[str, Any] = {"title": title, "role": role, "body": body, "after": links, "priority": priority}
        if project:
            given["project"] = project
        reply = reply_to("separate" if project else "delegate", as_role, approval=approval, **given)
        terminal.show(reply.answer)
        if reply.news:
            terminal.tell(reply.news)
        return
    workspace = terminal.workspace()
    added = tasks.add(
        workspace,
        title,
        role=role,
        body=body,
        after=links,
        priority=priority,
        approval=approval,
        attach=attach or (),
        project=project,
        change=change,
    )
    terminal.show(added.id)


@task_app.command("import")
def import_(
    path: Annotated[
        Path, typer.Argument(help="A Backlog.md folder, a Beads or Task Master export, or a Markdown checklist.")
    ],
    role: Annotated[str, role_option("The role that gets the tasks.")] = "",
    project: ProjectOption = "",
    tag: Annotated[str, typer.Option(show_default=False, help="Which of Task Master's lists.")] = "",
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Add the tasks without asking.")] = False,
) -> None:
    """Import the unfinished tasks of another tool. It shows them, and asks first.

    Importing again adds only what is new.

    Example: `covey task import ~/src/shop/backlog`
    """
    from covey.operations import task_import
    from covey.operations.views import task_import_view

    workspace = terminal.workspace()
    previewed = task_import.preview(workspace, path, role=role, project=project, tag=tag)
    if previewed.plan.tasks:
        terminal.table(task_import_view.rows(previewed.plan))
    terminal.show(task_import_view.summary(previewed.plan))
    sys.stdout.flush()
    if not (previewed.plan.tasks or previewed.in_place):
        terminal.tell("There is nothing to import.")
    elif yes or (sys.stdin.isatty() and typer.confirm("Import them?", err=True)):
        task_import.apply(workspace, previewed)
        terminal.tell("Imported. `covey dispatch` runs what is open.")
    else:
        terminal.tell("Nothing was imported. With --yes it is.")


@task_app.command("list")
def list_(
    state: Annotated[
        str, typer.Option(show_default=False, help="open, in_progress, blocked, done, failed, cancelled or all.")
    ] = "",
    role: Annotated[str, role_option("Only this role's tasks.")] = "",
    json: Json = False,
) -> None:
    """List the unfinished tasks in the order in which they would run.

    Example: `covey task list --state failed`
    """
    rows = tasks.listed(terminal.workspace(), state, role)
    if json:
        terminal.show_json([{"id": row.id, "title": row.title, "role": row.role, "state": row.state} for row in rows])
    else:
        terminal.show_view(task_view.listing(rows))


@task_app.command()
def show(id: TaskId, json: Json = False) -> None:
    """Show a task with its notes and history, and why it is not running.

    Example: `covey task show k3f9`
    """
    from covey.operations import kept_work, stalls

    workspace = terminal.workspace()
    task, stall = stalls.of_task(workspace, id)
    if json:
        terminal.show_json(_as_json(task) | {"stall": stall})
    else:
        terminal.show_view(task_view.detail(task, stall, has_kept_work=kept_work.is_here(workspace, task)))


@task_app.command()
def search(
    text: str,
    limit: Annotated[int, typer.Option(min=1, help="The most to show.")] = tasks.SEARCH_RESULTS,
    json: Json = False,
) -> None:
    """Search the tasks and their reports. An id or the start of a word is enough. Case and accents do not matter.

    Example: `covey task search "rozdz 3"`
    """
    found = tasks.search(terminal.workspace(), text, limit + 1)
    if len(found) > limit:
        terminal.tell(f"These are the best {limit}; `--limit` shows more.")
    if json:
        terminal.show_json([_as_json(task) for task in found[:limit]])
        return
    rows = [(task.id, task.state.value, task.role, task.title) for task in found[:limit]]
    if rows:
        terminal.table(rows)
    else:
        terminal.tell("No task has those words.")


@task_app.command()
def edit(
    id: TaskId,
    title: Annotated[str | None, typer.Option(help="A new title.")] = None,
    role: Annotated[str, role_option("Give it to this role.")] = "",
    body: Annotated[str | None, typer.Option(help="A new text; `-` reads standard input.")] = None,
    after: After = None,
    priority: Annotated[int | None, typer.Option(help="1 (first) to 9.")] = None,
    approval: Annotated[
        bool | None, typer.Option("--approval/--no-approval", help="Whether its work waits for your approval.")
    ] = None,
    project: ProjectOption = "",
) -> None:
    """Change a task. `--after none` removes its dependencies. You can also edit its file.

    Example: `covey task edit k3f9 --priority 1`
    """
    links = None if not after else tuple(link for link in after if link != "none")
    fields: dict[str, Any] = {
        "title": title,
        "role": role or None,
        "body": None if body is None else terminal.text_or_stdin(body),
        "after": links,
        "priority": priority,
        "approval": approval,
        "project": project or None,
    }
    if all(value is None for value in fields.values()):
        path = tasks.show(terminal.workspace(), id).path
        raise BadInput("Nothing to change.", f"Give --title, --role, --body, --after or --priority, or edit {path}.")
    terminal.tell(wording.edited(tasks.edit(terminal.workspace(), id, **fields)))


@task_app.command()
def reorder(
    id: TaskId,
    before: Annotated[str, typer.Option(metavar="ID", show_default=False, help="Run it just before that task.")] = "",
    behind: Annotated[str, typer.Option(metavar="ID", show_default=False, help="Run it just after that task.")] = "",
) -> None:
    """Move an open task before or behind another. It takes that task's priority.

    Example: `covey task reorder k3f9 --before t8hn`
    """
    from covey.operations.views import steering_view

    if bool(before) == bool(behind):
        raise BadInput("Give either --before ID or --behind ID.")
    outcome = tasks.reorder(terminal.workspace(), id, before or behind, behind=bool(behind))
    terminal.tell(steering_view.reordered(outcome))


@task_app.command()
def cancel(id: TaskId) -> None:
    """Cancel a task and what it delegated, or dismiss a failed one. Runs that work on them are stopped.

    Example: `covey task cancel k3f9`
    """
    terminal.tell(wording.cancelled(tasks.cancel(terminal.workspace(), id)))


@task_app.command()
def retry(
    id: TaskId,
    fresh: Annotated[bool, typer.Option("--fresh", help="Start from scratch, without its earlier work.")] = False,
) -> None:
    """Run a failed, cancelled or blocked task again. It continues from its earlier work, and its chain goes on.

    Example: `covey task retry k3f9 --fresh`
    """
    terminal.tell(wording.retried(tasks.retry(terminal.workspace(), id, fresh=fresh)))
