"""A role's commands for reading, searching and counting its files."""

from typing import Annotated

import typer

from covey.cli import options, terminal
from covey.cli.options import As
from covey.cli.role_verbs import perform

app = options.group()

Files = Annotated[str, typer.Argument(show_default=False, help="A file, folder or pattern, from the workspace's root.")]
Skip = Annotated[
    int, typer.Option(metavar="N", show_default=False, help="Continue a long result. The end of the last page gives N.")
]


@app.command()
def read(
    path: Annotated[str, typer.Argument(help="A file, from the workspace's root.")],
    line: Annotated[int, typer.Option(metavar="N", help="The first line.")] = 1,
    last: Annotated[int, typer.Option(metavar="N", show_default=False, help="The last line.")] = 0,
    skip: Skip = 0,
    raw: Annotated[bool, typer.Option("--raw", help="Show a transcript with all its timestamps and labels.")] = False,
    as_role: As = "",
) -> None:
    """Read numbered lines of a text, a transcript's speech, or a PDF's text.

    Example: `covey read zapisy/anna.vtt --line 1200 --last 1260`
    """
    terminal.show(perform("read", as_role, path=path, line=line, last=last, skip=skip, raw=raw))


@app.command()
def search(
    text: str,
    path: Files = "",
    regex: Annotated[bool, typer.Option("--regex", help="TEXT is a regular expression.")] = False,
    context: Annotated[int, typer.Option(metavar="N", help="Show this many lines on each side.")] = 0,
    skip: Skip = 0,
    as_role: As = "",
) -> None:
    """Find text in your files. Case, accents, line breaks and a transcript's timestamps do not matter.

    Example: `covey search "the old bridge" zapisy --context 5`
    """
    terminal.show(perform("search", as_role, text=text, path=path, regex=regex, context=context, skip=skip))


@app.command()
def words(path: Files, as_role: As = "") -> None:
    """Count the words of your files.

    Example: `covey words "rozdzialy/*.md"`
    """
    terminal.show(perform("words", as_role, path=path))
