"""The commands of a role that has the keyboard."""

import sys
from typing import Annotated, Any

import typer

from covey.cli import options, terminal
from covey.cli.options import As, Json
from covey.errors import CoveyError, NotYourTurn, Refused
from covey.operations import role_verbs
from covey.runtimes.contract import VerbReply

app = options.group()

Until = Annotated[
    str, typer.Option(metavar="DURATION", show_default=False, help="Wake it anyway after this long, such as 3d.")
]


_FOR_THE_AUTHOR = {
    "note": "Outside a turn, name the task with `--task ID`.",
    "move": "Outside a turn, name the task with `--task ID`.",
    "ticket": "Outside a turn, run `covey ticket TASK`.",
    "history": "Outside a turn, run `covey log FILE`.",
    "diff": "Outside a turn, run `covey log TURN`.",
    "remember": "Outside a turn, save a Markdown file in memory/ROLE/.",
}


def perform(verb: str, role: str, /, include: tuple[str, ...] = (), **arguments: Any) -> str:
    """The verb's answer, with any news."""
    return reply_to(verb, role, include, **arguments).text


def reply_to(verb: str, role: str, /, include: tuple[str, ...] = (), **arguments: Any) -> VerbReply:
    """A refusal that the role must read is a result; any other failure is an error."""
    reply = role_verbs.act(terminal.workspace, verb, arguments, role, include, actor=terminal.actor())
    code = reply.code
    if code == Refused.code:
        terminal.show(reply.text)
        raise typer.Exit(code)
    if code:
        error = CoveyError(reply.text, _FOR_THE_AUTHOR.get(verb, "") if code == NotYourTurn.code and not role else "")
        error.code = code
        raise error
    return reply


def has_turn(role: str) -> bool:
    return terminal.actor().in_managed_turn or bool(role) or role_verbs.in_turn(terminal.workspace())


@app.command()
def inbox(
    as_role: As = "",
    fates: Annotated[
        bool, typer.Option("--fates", help="Show what became of the latest entries, even in a turn.")
    ] = False,
    every: Annotated[bool, typer.Option("--all", help="Show what became of every entry.")] = False,
    json: Json = False,
) -> None:
    """In a turn, read your new messages. Outside a turn, show what became of each inbox entry.

    Example: `covey inbox --as krytyk`
    """
    if not (fates or every) and has_turn(as_role):
        text = perform("inbox", as_role)
        if json:
            terminal.show_json({"text": text})
        else:
            terminal.show(text)
        return
    from msgspec.structs import asdict

    from covey.operations import author
    from covey.operations.views import inbox_view

    entries = author.fates(terminal.workspace(), -1 if every or json else 50)
    if json:
        terminal.show_json([asdict(entry) | {"text": entry.body} for entry in entries])
    else:
        terminal.show_view(inbox_view.listing(entries))


@app.command()
def note(
    text: str,
    task: Annotated[
        str, typer.Option(metavar="ID", autocompletion=options.complete_task, help="Outside a turn: the task.")
    ] = "",
    as_role: As = "",
) -> None:
    """Add a note to your task, or with `--task` to any task.

    Example: `covey note "Chapters 1-4 are read"`
    """
    text = terminal.text_or_stdin(text)
    actor = terminal.actor()
    if not task or (actor.in_managed_turn and actor.task.startswith(task)):
        terminal.show(perform("note", as_role, text=text))
        return
    from covey.operations import tasks
    from covey.operations.views import inbox_view

    workspace = terminal.workspace()
    terminal.tell(inbox_view.noted(workspace, tasks.note(workspace, task, text)))


@app.command()
def remember(text: str, as_role: As = "") -> None:
    """Keep a lesson or fact in your memory. It is committed with the turn.

    Example: `covey remember "The flood was in 1997"`
    """
    terminal.show(perform("remember", as_role, text=terminal.text_or_stdin(text)))


@app.command()
def recall(
    query: str,
    role: Annotated[str, options.role_option("Search this role's memory.")] = "",
    as_role: As = "",
    json: Json = False,
) -> None:
    """Search what you have remembered. Outside a turn, search the memory of `--role`, or of every role.

    Example: `covey recall flood`
    """
    if terminal.actor().in_managed_turn or (not role and has_turn(as_role)):
        text = perform("recall", as_role, query=query)
        if json:
            terminal.show_json({"text": text})
        else:
            terminal.show(text)
        return
    found = role_verbs.recall(terminal.workspace(), query, role)
    if json:
        terminal.show_json([{"role": name, "text": text} for name, text in found])
        return
    if found:
        terminal.show("\n\n".join(f"{name}: {text}" for name, text in found))
    else:
        terminal.tell("Nothing found.")


@app.command()
def check(
    files: Annotated[list[str] | None, typer.Argument(help="Outside a turn: only these.", show_default=False)] = None,
    role: Annotated[str, options.role_option("Also check that this role may change the files.")] = "",
    as_role: As = "",
    json: Json = False,
) -> None:
    """Run the checks on your uncommitted changes. Exits 4 if one fails.

    With `--role`, that role's permissions are checked too.

    Example: `covey check --role krytyk`
    """
    if terminal.actor().in_managed_turn or (not (files or role or json) and has_turn(as_role)):
        terminal.show(perform("check", as_role))
        return
    from covey.engine.turns.checking import findings_text
    from covey.operations import save

    report = save.check(terminal.workspace(), files or (), role, _show_output)
    if json:
        rewritten = report.work is not None
        fields = {"ran": report.ran, "findings": report.findings, "needs_approval": report.needs_approval}
        terminal.show_json(fields | {"rewritten": rewritten} | ({"tested": report.tested} if report.tested else {}))
    elif report.findings:
        terminal.show(findings_text(report))
    else:
        terminal.tell(f"The checks pass: {', '.join(report.ran)}." if report.ran else "There are no changes to check.")
        if report.tested:
            terminal.tell(report.tested)
        if report.work is not None:
            terminal.tell("A check reformats the files, and a turn would land its version. Yours are unchanged.")
        if report.needs_approval:
            terminal.tell(f"A turn with these changes would wait for your approval. {report.needs_approval}")
    raise typer.Exit(Refused.code if report.findings else 0)


def _show_output(text: str) -> None:
    if sys.stderr.isatty():
        terminal.tell(text.removesuffix("\n"))


@app.command()
def done(
    summary: Annotated[str, typer.Argument(show_default=False, help="Its first line is the commit's subject.")] = "",
    next: Annotated[
        str,
        typer.Option(metavar="ROLE", autocompletion=options.complete_role, show_default=False, help="Who goes next."),
    ] = "",
    end_chain: Annotated[
        bool, typer.Option("--end-chain", help="End the chain, because its order is fulfilled.")
    ] = False,
    accept: Annotated[bool, typer.Option("--accept", help="As a reviewer: accept the work.")] = False,
    send_back: Annotated[bool, typer.Option("--send-back", help="As a reviewer: send the work back.")] = False,
    include: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="Also commit this file, though it was changed before your turn."),
    ] = None,
    as_role: As = "",
) -> None:
    """End your turn: check, commit and hand over. Exits 4 if a check fails or an inbox entry is unread.

    Example: `covey done "Chapter 3 is read" --next redaktor`
    """
    summary = terminal.text_or_stdin(summary)
    in_chain = {"end_chain": end_chain, "accept": accept, "send_back": send_back}
    terminal.show(perform("done", as_role, tuple(include or ()), summary=summary, next=next, **in_chain))


@app.command()
def block(
    key: Annotated[
        str,
        typer.Argument(
            show_default=False, help="An event's key, or `task:ID`. By default, the key that opened the task."
        ),
    ] = "",
    summary: Annotated[str, typer.Argument(show_default=False, help="What you asked, and how to go on.")] = "",
    until: Until = "",
    as_role: As = "",
) -> None:
    """End your turn, and let the task wait for an event with KEY. Your work is committed if it passes the checks.

    Example: `covey block zammad:ticket:4711 --until 3d`
    """
    terminal.show(perform("block", as_role, key=key, summary=summary, until=until))


@app.command()
def ask(
    question: str,
    approval: Annotated[
        bool, typer.Option("--approval", help="Your changes land only if the author approves.")
    ] = False,
    until: Until = "",
    as_role: As = "",
) -> None:
    """End your turn and block the task until the author answers.

    Example: `covey ask "Which year is right?"`
    """
    terminal.show(perform("ask", as_role, question=terminal.text_or_stdin(question), approval=approval, until=until))


@app.command()
def fail(reason: str, as_role: As = "") -> None:
    """End your turn: the task cannot be done. Nothing of your work is committed.

    Example: `covey fail "Chapter 3 does not exist"`
    """
    terminal.show(perform("fail", as_role, reason=reason))
