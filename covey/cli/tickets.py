"""Tickets, and the replies to them."""

from typing import Annotated

import typer

from covey.cli import options, terminal
from covey.cli.options import As, Json
from covey.cli.role_verbs import perform
from covey.errors import BadInput

app = options.group()


@app.command()
def ticket(
    task: Annotated[
        str,
        typer.Argument(autocompletion=options.complete_task, show_default=False, help="Outside a turn: the task."),
    ] = "",
    post: Annotated[int, typer.Option(min=0, metavar="N", show_default=False, help="Only this post, uncut.")] = 0,
    as_role: As = "",
    json: Json = False,
) -> None:
    """Read the ticket or issue that your task is about.

    Example: `covey ticket --post 3`
    """
    if task:
        from covey.operations import tickets

        text = tickets.ticket(terminal.workspace(), task, post)
    else:
        text = perform("ticket", as_role, post=post)
    if json:
        terminal.show_json({"text": text})
    else:
        terminal.show(text)


@app.command()
def reply(
    text: Annotated[str, typer.Argument(help="`-` reads standard input.")],
    internal: Annotated[bool, typer.Option("--internal", help="A note that the customer does not see.")] = False,
    as_role: As = "",
) -> None:
    """Answer on your task's ticket or issue. It goes out once your turn has landed.

    Example: `covey reply "Which version do you run?"`
    """
    terminal.show(perform("reply", as_role, text=terminal.text_or_stdin(text), internal=internal))


@app.command()
def outbox(
    id: Annotated[str, typer.Argument(show_default=False, help="One reply, with its text.")] = "",
    retry: Annotated[bool, typer.Option("--retry", help="Queue that failed reply again.")] = False,
    cancel: Annotated[bool, typer.Option("--cancel", help="Never send that reply.")] = False,
    json: Json = False,
) -> None:
    """Show the replies that wait, failed or went out lately.

    Example: `covey outbox --retry k3f9`
    """
    from msgspec.structs import asdict

    from covey.operations import tickets
    from covey.protocol.formats.text import one_line

    if (retry and cancel) or ((retry or cancel) and not id):
        raise BadInput("Give one reply's id, and either --retry or --cancel.", "`covey outbox` shows the ids.")
    workspace = terminal.workspace()
    if retry:
        found = [tickets.retry(workspace, id)]
    elif cancel:
        found = [tickets.cancel(workspace, id)]
    elif id:
        found = [tickets.message(workspace, id)]
    else:
        found = tickets.messages(workspace)
    if json:
        listed = [asdict(each) | {"text": each.body} for each in found]
        terminal.show_json(listed[0] if id else listed)
        return
    terminal.table(
        (each.id, each.state, "note" if each.internal else "reply", each.key, each.reason or one_line(each.body, 60))
        for each in found
    )
    if id and not (retry or cancel):
        terminal.show(f"\n{found[0].body}")
    if not found:
        terminal.tell("The outbox is empty.")
