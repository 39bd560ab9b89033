"""What `save` committed."""

from covey.checks.book.unreadable import unreadable
from covey.engine.workspace import Workspace
from covey.operations.views.spans import Span, message

_MOST_PATHS = 10


def saved(workspace: Workspace, paths: list[str]) -> list[Span]:
    """The paths, and a warning for each source of quotations among them that cannot be read."""
    if not paths:
        return [message("Nothing has changed.")]
    more = " …" if len(paths) > _MOST_PATHS else ""
    with workspace.read() as snapshot:
        sources = snapshot.team.config.quotes.sources
    warnings = [Span(f"covey: {text}", "red", is_message=True) for text in unreadable(workspace.root, sources, paths)]
    return [message(f"Saved: {', '.join(paths[:_MOST_PATHS])}{more}"), *warnings]
