"""The author's words to the team."""

from typing import Annotated

import typer

from covey.cli import options, terminal
from covey.cli.options import As, RoleName, TaskId
from covey.operations import author
from covey.protocol.inbox.receipt import Receipt, ReceiptState
from covey.protocol.tasks.task import APPROVAL, State, Task

app = options.group()


def fate(entry: Receipt) -> str:
    said = {
        ReceiptState.WAITING: f"waiting for {entry.to}",
        ReceiptState.TRIAGE: f"waiting for the triage of {entry.to}",
        ReceiptState.READ: f"read by {entry.to} in turn {entry.turn}",
        ReceiptState.TASK: f"became task {entry.task} of {entry.to}",
        ReceiptState.ANSWERED: f"taken by task {entry.task}" if entry.task else f"answered by {entry.to}",
        ReceiptState.NOTED: "noted" + f" for {entry.to}" * bool(entry.to),
    }.get(entry.state, entry.state.value)
    return f"{said}: {entry.remark}" if entry.remark else said


@app.command()
def say(text: Annotated[list[str], typer.Argument(help="`-` reads standard input.")], as_role: As = "") -> None:
    """Add an entry to SKRZYNKA.md. Without an address it goes to the lead.

    Example: `covey say "@krytyk read chapter 3"`
    """
    said = terminal.text_or_stdin(" ".join(text))
    if not terminal.actor().named(as_role).is_author:
        from covey.cli.role_verbs import perform

        terminal.show(perform("say", as_role, text=said))
    elif entry := author.say(terminal.workspace(), said):
        if entry.state is ReceiptState.TRIAGE:
            from covey.cli.chat import show_reply

            show_reply(entry)
        else:
            terminal.tell(f"Entry {entry.id}: {fate(entry)}.")


@app.command()
def event(
    key: str,
    text: Annotated[str, typer.Argument(show_default=False, help="`-` reads standard input.")] = "",
    id: Annotated[
        str, typer.Option(metavar="DELIVERY", show_default=False, help="The same id again has no effect.")
    ] = "",
    role: Annotated[
        str,
        typer.Option(
            autocompletion=options.complete_role,
            show_default=False,
            help="Open a task for this role if none handles KEY.",
        ),
    ] = "",
) -> None:
    """Record an outside event and wake the tasks that wait for its key.

    Example: `covey event invoice:42 "It is paid" --id bank-7731`
    """
    new, tasks = author.event(terminal.workspace(), key, terminal.text_or_stdin(text), delivery=id, role=role)
    went = f"It goes to task {', '.join(task.id for task in tasks)}." if tasks else "No task waits for it yet."
    terminal.tell(f"The event is stored. {went}" if new else "That delivery is stored already.")


@app.command()
def answer(
    id: TaskId,
    text: str,
    send_back: Annotated[bool, typer.Option("--send-back", help="Never approve, whatever the words.")] = False,
) -> None:
    """Answer a role's question, or work that awaits your approval: a plain yes lands it, other words send it back.

    Example: `covey answer k3f9 "Use the 1998 date"`
    """
    task = author.answer(terminal.workspace(), id, terminal.text_or_stdin(text), may_approve=not send_back)
    if task.state is State.OPEN:
        terminal.tell(f"Task {task.id} has your answer.")
    else:
        terminal.tell(_after_approval(task))


def _after_approval(task: Task) -> str:
    if task.state is State.BLOCKED and task.wait == APPROVAL:
        return f"Approved. This machine cannot run the checks of task {task.id}; a dispatcher that can will land it."
    said = {
        State.DONE: f"Approved. The work of task {task.id} has landed.",
        State.BLOCKED: f"Approved. Task {task.id} waits for {task.wait}.",
    }
    return said.get(
        task.state, f"Task {task.id} goes back to {task.role}: the branch or its events have changed since."
    )


@app.command()
def approve(
    id: Annotated[
        str, typer.Argument(autocompletion=options.complete_task, help="The turn that you read, or its task.")
    ],
) -> None:
    """Land exactly the work that a role proposed. `covey log ID` shows it.

    Example: `covey approve t7k2`
    """
    terminal.tell(_after_approval(author.approve(terminal.workspace(), id)))


@app.command()
def save(
    files: Annotated[list[str], typer.Argument(help="Files or folders.")],
    message: Annotated[str, typer.Option("--message", "-m", show_default=False, help="The commit's subject.")] = "",
) -> None:
    """Commit your files, so that the roles can see them.

    Example: `covey save zapisy/`
    """
    from covey.checks.book.unreadable import unreadable
    from covey.operations import save as save_operations

    workspace = terminal.workspace()
    saved = save_operations.save(workspace, files, message)
    terminal.tell(f"Saved: {', '.join(saved[:10])}{' …' * (len(saved) > 10)}" if saved else "Nothing has changed.")
    with workspace.read() as snapshot:
        sources = snapshot.team.config.quotes.sources
    for finding in unreadable(workspace.root, sources, saved):
        terminal.complain(finding)


@app.command()
def pause(
    role: RoleName = "", now: Annotated[bool, typer.Option("--now", help="Stop the running turn too.")] = False
) -> None:
    """Hand out no more turns to a role, or to anybody. A running turn finishes, unless `--now`.

    Example: `covey pause krytyk --now`
    """
    stopped = author.pause(terminal.workspace(), role, now=now)
    also = "".join(f" The turn of {turn.role} is stopped." for turn in stopped)
    terminal.tell(f"{role or 'The team'} is paused until `covey resume`.{also}")


@app.command()
def resume(role: RoleName = "") -> None:
    """Lift a pause, a usage limit or a stop, for a role or for everybody.

    Example: `covey resume krytyk`
    """
    lifted = author.resume(terminal.workspace(), role)
    terminal.tell(f"{role or 'The team'} can go on." if lifted else "Nothing was paused or stopped.")


@app.command()
def release(role: RoleName = "") -> None:
    """Take the keyboard back from a role, or from whoever has it. A running task then waits for you.

    Example: `covey release krytyk`
    """
    terminal.tell(str(author.release(terminal.workspace(), role)))
