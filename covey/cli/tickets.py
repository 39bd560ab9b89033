"""Tickets, and the replies to them."""

import base64
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from covey.cli import options, terminal
from covey.cli.options import As, Json
from covey.cli.role_verbs import has_turn, perform, reply_to
from covey.errors import BadInput

if TYPE_CHECKING:
    from covey.engine.workspace import Workspace
    from covey.operations.replies import Exchange
    from covey.protocol.tickets.outbox import Outgoing

app = options.group()

EditReply = Annotated[bool, typer.Option("--edit", help="Change the reply in your editor first.")]
ReplyText = Annotated[
    str | None, typer.Option("--text", show_default=False, help="The reply to send instead. `-` reads standard input.")
]


@app.command()
def ticket(
    task: Annotated[
        str,
        typer.Argument(autocompletion=options.complete_task, show_default=False, help="Outside a turn: the task."),
    ] = "",
    post: Annotated[int, typer.Option(min=0, metavar="N", show_default=False, help="Only this post, uncut.")] = 0,
    attachment: Annotated[
        int, typer.Option(min=0, metavar="N", show_default=False, help="The text of this attachment.")
    ] = 0,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", show_default=False, help="Where to save an image or a scan.")
    ] = None,
    as_role: As = "",
    json: Json = False,
) -> None:
    """Read the ticket or issue that your task is about.

    Example: `covey ticket --post 3`
    """
    picture = b""
    if task:
        from covey.operations import tickets

        if attachment:
            fetched = tickets.attachment(terminal.workspace(), task, attachment)
            text = fetched.text
            picture = b"" if text else fetched.data
        else:
            text = tickets.ticket(terminal.workspace(), task, post)
    else:
        answer = reply_to("ticket", as_role, post=post, attachment=attachment)
        text = answer.text
        picture = base64.b64decode(answer.file)
    if picture and output:
        output.write_bytes(picture)
        terminal.tell(f"Saved as {output}.")
    elif picture:
        terminal.tell("It is an image or a scan. `--output FILE` saves it; choose a file outside the repository.")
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
    """Answer on your task's ticket or issue. It is sent only after your turn is committed.

    Example: `covey reply "Which version do you run?"`
    """
    terminal.show(perform("reply", as_role, text=terminal.text_or_stdin(text), internal=internal))


def _option(metavar: str, help: str) -> typer.models.OptionInfo:
    made: typer.models.OptionInfo = typer.Option(metavar=metavar, show_default=False, help=help)
    return made


@app.command()
def file(
    state: Annotated[str, _option("NAME", "Such as closed, or pending close.")] = "",
    until: Annotated[str, _option("WHEN", "When a pending state ends: 3d, or a date.")] = "",
    tag: Annotated[list[str] | None, _option("NAME", "A tag, or an issue's label. Repeatable.")] = None,
    priority: Annotated[str, _option("NAME", "Such as high.")] = "",
    group: Annotated[str, _option("NAME", "Move it to this group.")] = "",
    hand_over: Annotated[str, _option("SUMMARY", "Pass it to a person, with this note.")] = "",
    owner: Annotated[str, _option("LOGIN", "The person who gets it.")] = "",
    as_role: As = "",
) -> None:
    """Set the state, tags or owner of your task's ticket or issue. That happens after your reply has gone out.

    Example: `covey file --state "pending close" --until 7d --tag printer`
    """
    fields = {"state": state, "until": until, "priority": priority, "group": group, "owner": owner}
    terminal.show(
        perform("file_ticket", as_role, (), tags=tag or [], hand_over=terminal.text_or_stdin(hand_over), **fields)
    )


@app.command()
def manuals(query: Annotated[list[str], typer.Argument(help="Words to look for.")], as_role: As = "") -> None:
    """Search knowledge/ for the passages that fit best, in PDF and Word files too.

    Example: `covey manuals paper jam`
    """
    if has_turn(as_role):
        terminal.show(perform("manuals", as_role, query=" ".join(query)))
        return
    from covey.operations import tickets

    terminal.show(tickets.manuals(terminal.workspace(), " ".join(query)))


def _edited(found: "Exchange") -> str:
    """The reply as the author leaves it in their editor."""
    import os
    import shlex
    import subprocess
    from tempfile import TemporaryDirectory

    from covey.protocol.formats.text import decode

    if found.editable is None:
        raise BadInput("There is no reply here that can be edited.")
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with TemporaryDirectory(prefix="covey-") as folder:
        path = Path(folder, "reply.txt")
        path.write_text(f"{found.editable.text}\n", encoding="utf-8")
        sys.stdout.flush()
        if subprocess.run(["/bin/sh", "-c", f"{editor} {shlex.quote(str(path))}"], check=False).returncode:
            raise BadInput(f"The editor `{editor}` failed, so nothing has changed.", "Set EDITOR, or use --text.")
        return decode(path.read_bytes(), "the reply")


def _show_and_edit(workspace: "Workspace", messages: "list[Outgoing]", edit: bool, text: str | None) -> "Exchange":
    from covey.operations import replies
    from covey.operations.views import reply_view

    if text is not None:
        replies.edit(workspace, messages, terminal.text_or_stdin(text))
        messages = replies.current(workspace, messages)
    found = replies.exchange(workspace, messages)
    terminal.show_view(reply_view.exchange(found))
    if edit and not found.outdated and replies.edit(workspace, messages, _edited(found)):
        return _show_and_edit(workspace, replies.current(workspace, messages), False, None)
    return found


def review(workspace: "Workspace", id: str, edit: bool, text: str | None) -> str:
    """Show what approving would send, and let the author edit it. Returns the id to approve.

    That is the turn which was shown, so that a newer reply is never approved unseen.
    """
    from covey.operations import replies

    workspace.actor.must_be_author_to_answer()
    messages = replies.held(workspace, id)
    if not messages and (edit or text is not None):
        raise BadInput("No reply awaits approval there, so there is none to edit.")
    if not messages:
        return id
    found = _show_and_edit(workspace, messages, edit, text)
    while sys.stdin.isatty() and text is None and not found.outdated:
        sys.stdout.flush()
        choice = typer.prompt("\nSend it? y: yes, e: edit, n: not now", err=True).strip().lower()
        if choice in ("y", "yes"):
            break
        if choice in ("n", "no"):
            raise BadInput("Not approved.", f'`covey answer {id} "…"` sends it back to the role.')
        if choice in ("e", "edit"):
            found = _show_and_edit(workspace, replies.current(workspace, messages), True, None)
    replies.require_current(workspace, messages, found)
    return messages[0].turn


@app.command()
def outbox(
    id: Annotated[str, typer.Argument(show_default=False, help="One reply, with the message that it answers.")] = "",
    retry: Annotated[bool, typer.Option("--retry", help="Queue that failed reply again.")] = False,
    cancel: Annotated[bool, typer.Option("--cancel", help="Never send that reply.")] = False,
    edit: EditReply = False,
    text: ReplyText = None,
    json: Json = False,
) -> None:
    """Show the replies that wait, failed or went out lately.

    Example: `covey outbox --retry k3f9`
    """
    from msgspec.structs import asdict

    from covey.operations import tickets
    from covey.protocol.formats.text import one_line

    actions = [asked for asked in (retry, cancel, edit, text is not None) if asked]
    if len(actions) > 1 or (actions and not id):
        hint = "`covey outbox` shows the ids."
        raise BadInput("Give one reply's id, and one of --retry, --cancel, --edit and --text.", hint)
    workspace = terminal.workspace()
    if retry:
        found = [tickets.retry(workspace, id)]
    elif cancel:
        found = [tickets.cancel(workspace, id)]
    elif id and (actions or not json):
        _show_and_edit(workspace, [tickets.message(workspace, id)], edit, text)
        return
    else:
        found = [tickets.message(workspace, id)] if id else tickets.messages(workspace)
    with_texts = list(zip(found, tickets.texts(workspace, found), strict=True))
    if json:
        listed = [asdict(each) | {"text": said} for each, said in with_texts]
        terminal.show_json(listed[0] if id else listed)
        return
    terminal.table(
        (each.id, each.state, each.noun, each.key, each.reason or one_line(said, 60)) for each, said in with_texts
    )
    if not found:
        terminal.tell("The outbox is empty.")
