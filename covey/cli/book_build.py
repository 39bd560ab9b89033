"""`covey book build`."""

from typing import Annotated

import typer

from covey.cli import terminal
from covey.cli.options import As, Json
from covey.errors import CoveyError


def build(
    formats: Annotated[
        str, typer.Option("--format", metavar="LIST", show_default=False, help="Any of epub,pdf,docx; all by default.")
    ] = "",
    edition: Annotated[
        str, typer.Option(metavar="LANGUAGE", show_default=False, help="A translation, such as en.")
    ] = "",
    as_role: As = "",
    json: Json = False,
) -> None:
    """Make the book as EPUB, PDF and Word files in `build/`. No model is called.

    Example: `covey book build --format pdf --edition en`
    """
    if as_role or not terminal.actor().is_author:
        from covey.cli.role_verbs import perform

        text = perform("build", as_role, edition=edition)
        if json:
            terminal.show_json({"text": text})
        else:
            terminal.show(text)
        return
    from covey.operations import book_build
    from covey.operations.views import book_build_view

    names = formats.lower().replace(",", " ").split()
    built = book_build.build(terminal.workspace(), names, edition, lambda step: terminal.tell(f"{step}…"))
    for remark in book_build_view.remarks(built):
        terminal.tell(remark)
    if json:
        files = [str(path) for path in built.files]
        terminal.show_json({"files": files, "warnings": list(map(str, built.warnings)), "unsaved": built.unsaved})
    else:
        for path in built.files:
            terminal.show(str(path))
    if built.failures:
        raise CoveyError("\n".join(book_build_view.failures(built)))
