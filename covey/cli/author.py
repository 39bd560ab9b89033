"""The author's words to the team."""

from typing import Annotated

import typer

from covey.cli import options, terminal
from covey.cli.options import As, Attach, RoleName, TaskId
from covey.cli.tickets import EditReply, ReplyText, review
from covey.operations import author, wording
from covey.protocol.inbox.receipt import ReceiptState

app = options.group()


@app.command()
def say(
    text: Annotated[list[str], typer.Argument(help="`-` reads standard input.")],
    attach: Attach = None,
    as_role: As = "",
) -> None:
    """Tell the team something. It goes to the lead, unless it starts with @ROLE. It is kept in the inbox, SKRZYNKA.md.

    Example: `covey say "@krytyk read chapter 3"`
    """
    said = terminal.text_or_stdin(" ".join(text))
    if not terminal.actor().named(as_role).is_author:
        from covey.cli.role_verbs import perform

        options.refuse_attachments(attach)
        terminal.show(perform("say", as_role, text=said))
        return
    receipts = author.tell(terminal.workspace(), said, attach=attach or ())
    in_triage = [receipt for receipt in receipts if receipt.state is ReceiptState.TRIAGE]
    if not in_triage or len(receipts) > 1:
        for line in wording.told(receipts).splitlines():
            terminal.tell(line)
    for receipt in in_triage:
        from covey.cli.chat import show_reply

        show_reply(receipt)


@app.command()
def event(
    key: str,
    text: Annotated[str, typer.Argument(show_default=False, help="`-` reads standard input.")] = "",
    id: Annotated[
        str,
        typer.Option(
            metavar="DELIVERY",
            show_default=False,
            help="An id for this event. Sending the same id again has no effect.",
        ),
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
    stored = author.event(terminal.workspace(), key, terminal.text_or_stdin(text), delivery=id, role=role)
    terminal.tell(wording.event_stored(stored))


@app.command()
def answer(
    id: TaskId,
    text: Annotated[
        str, typer.Argument(show_default=False, help="If left out, the inbox entry that covey suggested as the answer.")
    ] = "",
    send_back: Annotated[bool, typer.Option("--send-back", help="Never approve, whatever the words.")] = False,
) -> None:
    """Answer a role's question, or its request for approval. A plain yes approves; other words send the work back.

    Example: `covey answer k3f9 "Use the 1998 date"`
    """
    answered = author.answer(terminal.workspace(), id, terminal.text_or_stdin(text), may_approve=not send_back)
    terminal.tell(wording.answered(answered))


@app.command()
def approve(
    id: Annotated[
        str, typer.Argument(autocompletion=options.complete_task, help="The turn that you read, or its task.")
    ],
    edit: EditReply = False,
    text: ReplyText = None,
) -> None:
    """Approve the work that a role proposed, and commit it. `covey log ID` shows it.

    A reply to a ticket is shown first.

    Example: `covey approve t7k2`
    """
    workspace = terminal.workspace()
    terminal.tell(wording.answered(author.approve(workspace, review(workspace, id, edit, text))))


@app.command("save")
def save_command(
    files: Annotated[list[str], typer.Argument(help="Files or folders.")],
    message: Annotated[str, typer.Option("--message", "-m", show_default=False, help="The commit's subject.")] = "",
) -> None:
    """Commit your files, so that the roles can see them.

    Example: `covey save zapisy/`
    """
    from covey.operations import save
    from covey.operations.views import save_view

    workspace = terminal.workspace()
    saved = save.save(workspace, files, message)
    terminal.show_view(save_view.saved(workspace, saved))


@app.command()
def pause(
    role: RoleName = "", now: Annotated[bool, typer.Option("--now", help="Stop the running turn too.")] = False
) -> None:
    """Pause one role, or the whole team. A running turn finishes, unless you add `--now`.

    Example: `covey pause krytyk --now`
    """
    terminal.tell(wording.paused(author.pause(terminal.workspace(), role, now=now)))


@app.command()
def resume(role: RoleName = "") -> None:
    """Let a role, or the whole team, work again after a pause, a usage limit or an error.

    Example: `covey resume krytyk`
    """
    terminal.tell(wording.resumed(author.resume(terminal.workspace(), role)))


@app.command()
def release(role: RoleName = "") -> None:
    """End a role's turn, so that others can work. Its task then waits until you retry or cancel it.

    Example: `covey release krytyk`
    """
    terminal.tell(wording.released(author.release(terminal.workspace(), role)))
