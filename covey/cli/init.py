"""`covey init` and `covey demo`."""

import os
import shlex
import sys
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from covey.cli import options, terminal
from covey.cli.options import Json
from covey.cli.terminal import show, table
from covey.errors import BadInput, CoveyError
from covey.protocol.formats.text import printable
from covey.teams.template import Template

if TYPE_CHECKING:
    from covey.operations.demo import DemoOutcome
    from covey.operations.fitting import Fitting
    from covey.operations.init import InitOutcome

app = options.group()

RuntimeOption = Annotated[
    str,
    typer.Option(
        metavar="NAME",
        show_default=False,
        help="Put every role on claude-code, codex, gemini, opencode, copilot, qwen, anthropic or openai.",
    ),
]
Model = Annotated[str, typer.Option(metavar="NAME", show_default=False, help="Put every role on this model.")]
BaseUrl = Annotated[str, typer.Option(metavar="URL", show_default=False, help="The model's server, such as Ollama's.")]

_WIDTH = 100


@app.command("init")
def init_command(
    folder: Annotated[
        Path | None, typer.Argument(metavar="DIR", show_default=False, help="The current folder if none.")
    ] = None,
    team: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            show_default=False,
            help="book, software, support or blank. By default software where there are tests, else book.",
        ),
    ] = "",
    project: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH_OR_URL", show_default=False, help="A git repository to work on; repeatable."),
    ] = None,
    language: Annotated[
        str, typer.Option(metavar="CODE", show_default=False, help="The book's language, such as pl, en or de.")
    ] = "",
    runtime: RuntimeOption = "",
    model: Model = "",
    base_url: BaseUrl = "",
    json: Json = False,
) -> None:
    """Set up a team in a new folder or an existing repository. It commits only its own files, and replaces none.

    The roles run on Claude Code or Codex if one is logged in, else on the API whose key is set.
    Run it again with --runtime, --model or --language to change those for an existing team.

    With --project the team works on another repository: covey finds its setup, formatter and tests, and tries them.

    Example: `covey init my-book --team book --language pl`
    """
    from covey.operations import init
    from covey.teams.choose_runtimes import Wish

    chosen = _template(team) if team else None
    target = init.survey(folder, terminal.actor())
    if not (chosen or project or json or init.is_workspace(target)) and sys.stdin.isatty() and sys.stdout.isatty():
        question = f"Which team for {target.root} ({', '.join(Template)})?"
        chosen = _template(typer.prompt(question, default=init.suggested(target).value))
    result = init.init(target, chosen, Wish(runtime, model, base_url), language, project or (), _show_progress)
    if json:
        terminal.show_json(vars(result) | {"root": str(result.root)})
    else:
        _show_init(result)


def _show_progress(output: str) -> None:
    """A terminal gets all of it. A log gets the commands."""
    lines = output.splitlines()
    for line in lines if sys.stderr.isatty() else [line for line in lines if line.startswith("$ ")]:
        terminal.tell(printable(line))


def _template(text: str) -> Template:
    from covey.protocol.formats.validation import choice

    try:
        return Template(choice(Template, text))
    except ValueError as error:
        raise BadInput(f"--team: {error}.") from None


def _wrapped(text: str, first: str = "", rest: str = "") -> str:
    return textwrap.fill(
        text, _WIDTH, initial_indent=first, subsequent_indent=rest, break_long_words=False, break_on_hyphens=False
    )


def _section(title: str, items: Iterable[str]) -> None:
    listed = [_wrapped(item, "  - ", "    ") for item in items]
    if listed:
        show(f"\n{title}", "bold")
        show("\n".join(listed))


def _commands(title: str, lines: Iterable[str]) -> None:
    show(f"\n{title}", "bold")
    parts = (line.partition("  #") for line in lines)
    table(((command.rstrip(), f"#{remark}" if remark else "") for command, _, remark in parts), "  ")


def _show_fitting(fitting: "Fitting") -> None:
    title = f"The project {fitting.project}" if fitting.project else "This repository"
    show(f"\n{title}, tried at {fitting.base[:8]}" if fitting.base else f"\n{title}", "bold")
    commands = {"setup": fitting.setup, "format": fitting.format, "test": fitting.test}
    for name, line in commands.items():
        show(f"  {name:<7} {line or '(none)'}")
    for text in filter(None, [*fitting.notes, fitting.problem]):
        first, _, output = text.partition("\n")
        show(_wrapped(first, "  - ", "    "), "red" if text is fitting.problem else "")
        if output:
            show(textwrap.indent(printable(output), "    "))


def _show_init(result: "InitOutcome") -> None:
    if result.team:
        where = "a new repository" if result.new_repository else f"the branch {result.branch}"
        show(f"The {result.team} team is set up in {result.root}: {len(result.committed)} files committed to {where}.")
    else:
        added = f"Committed: {', '.join(result.committed)}." if result.committed else "Nothing was changed."
        show(f"{result.root} has its team already. {added}")
    if result.roles:
        show("\nRoles", "bold")
        table(((runtime, ", ".join(names)) for runtime, names in result.roles.items()), "  ")
    for fitting in result.code:
        _show_fitting(fitting)
    _section("Good to know", result.notes)
    _section("Missing before these roles can run", result.missing)
    if result.missing:
        show("  To use what you have instead, run `covey init` there with --runtime, or with --base-url and --model.")
    here = result.root in (Path.cwd(), *Path.cwd().parents)
    enter = [] if here else [f"cd {shlex.quote(min(str(result.root), os.path.relpath(result.root), key=len))}"]
    _commands("Next", [*enter, *(result.next or ["covey status"])])


@app.command("demo")
def demo_command(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="DIR", show_default=False, help="A new or empty folder; a temporary one if none."),
    ] = None,
    runtime: RuntimeOption = "",
    model: Model = "",
    base_url: BaseUrl = "",
) -> None:
    """Watch five roles make a chapter. It needs no key or network, and calls a model only if you name one.

    Example: `covey demo --runtime claude-code`
    """
    from covey.cli import live
    from covey.operations import demo
    from covey.teams.choose_runtimes import Wish

    wish = Wish(runtime, model, base_url)
    root = demo.prepare(folder, wish, terminal.actor())
    screen = live.LiveView()
    show(f"Five roles turn an interview into a chapter, in a new git repository: {root}")
    show("The author's order misquotes the interview. Watch what the checks make of that.\n")
    shown = demo.play(root, screen.say, screen.run)
    _show_story(shown)
    if not shown.finished:
        raise CoveyError("The story did not reach its end.", f"`covey -C {shlex.quote(str(root))} status` says why.")
    commands = []
    if "UV_RUN_RECURSION_DEPTH" in os.environ:  # under `uv run`, the user's shell may have no `covey`
        commands.append("uv tool install .  # in covey's folder; puts `covey` on your PATH")
    commands.append(f"covey -C {shlex.quote(str(root))} log  # every turn, with its order and report")
    if not wish:
        commands.append("covey demo --runtime claude-code  # this story on a model; or codex, anthropic, openai")
    commands.append("covey init my-book --team book  # a team of your own; or software, support, blank")
    _commands("Go on", commands)


def _show_story(shown: "DemoOutcome") -> None:
    show("\nThe history", "bold")
    show("\n".join(f"  {line}" for line in shown.history))
    if shown.chapter:
        show("\nThe chapter", "bold")
        show("\n".join(_wrapped(line, "  ", "  ") for line in shown.chapter.strip().splitlines()))
    show()
    if shown.book.exists():
        show(f"The typeset page is {shown.book}")
    for file in shown.built:
        show(f"The book is {file}")
    if shown.usage:
        show(f"The model used {shown.usage.tokens:,} tokens; cost {shown.usage.cost()}.")
    elif shown.finished:
        show("No model was called: these roles are small programs. The dispatcher, checks and commits are real.")
