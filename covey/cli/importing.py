"""`covey import`."""

from pathlib import Path
from typing import Annotated

import typer

from covey.cli import options, terminal

app = options.group()


@app.command("import")
def import_command(
    files: Annotated[list[Path], typer.Argument(help="Transcripts, documents, chat exports, or folders of them.")],
    match: Annotated[
        list[str] | None,
        typer.Option(metavar="WORDS", help="Only conversations with these words in the title, or this id."),
    ] = None,
    since: Annotated[
        str,
        typer.Option(
            metavar="WHEN", show_default=False, help="Only conversations with a message since then, such as a date."
        ),
    ] = "",
    every: Annotated[bool, typer.Option("--all", help="Every conversation of an export.")] = False,
    encoding: Annotated[
        str, typer.Option(metavar="NAME", show_default=False, help="For text that is not UTF-8, such as cp1250.")
    ] = "",
) -> None:
    """Turn transcripts, documents and chat exports into Markdown under zapisy/, and commit it.

    Example: `covey import ~/Downloads/marta.docx`
    """
    from covey.operations import importing
    from covey.operations.views import import_view

    outcome = importing.import_files(
        terminal.workspace(), files, match=match or (), since=since, every=every, encoding=encoding
    )
    terminal.show_view(import_view.imported(outcome))
