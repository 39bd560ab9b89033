"""`covey blame`."""

from pathlib import Path
from typing import Annotated

import typer

from covey.cli import options, terminal
from covey.cli.options import As, Json

app = options.group()


@app.command("blame")
def blame_command(
    file: Annotated[Path, typer.Argument(readable=False, show_default=False, help="A text file of the workspace.")],
    words: Annotated[
        list[str] | None, typer.Argument(show_default=False, help="Only the paragraph that has, or had, these words.")
    ] = None,
    as_role: As = "",
    json: Json = False,
) -> None:
    """Show who wrote each paragraph and on whose order, or who removed a sentence.

    Example: `covey blame rozdzialy/01.md "came in May"`
    """
    wanted = " ".join(words or ())
    if as_role or not terminal.actor().is_author:
        from covey.cli.role_verbs import perform

        text = perform("blame", as_role, path=str(file.absolute()), words=wanted)
        if json:
            terminal.show_json({"text": text})
        else:
            terminal.show(text)
        return
    from covey.operations import blame
    from covey.operations.views import blame_view

    workspace = terminal.workspace()
    blamed = blame.blame(workspace, file.absolute() if Path.cwd().is_relative_to(workspace.root) else file, wanted)
    if json:
        terminal.show_json(blame_view.as_json(blamed))
    else:
        terminal.show_view(blame_view.view(blamed, workspace.local_now()))
