"""The author's tools for the book, and for files and their history."""

import os
from pathlib import Path

from covey.engine.workspace import Workspace
from covey.errors import BadInput
from covey.mcp.tool_kinds import AuthorTool
from covey.operations import (
    blame,
    forbid,
    importing,
    save,
    undo,
)
from covey.operations.views import (
    blame_view,
    forbid_view,
    import_view,
    save_view,
    undo_view,
)
from covey.operations.views.spans import plain

_BLAME_ROWS = 100


class BookTool(AuthorTool, frozen=True):
    """The chapters, and which checks, translations and builds are behind. `update` queues those checks and
    translations: only when the author has said so."""

    update: bool = False

    def run(self, workspace: Workspace) -> str:
        from covey.operations import book_state
        from covey.operations.views import book_state_view

        if self.update:
            return plain(book_state_view.updated(book_state.update(workspace)))
        return plain(book_state_view.overview(book_state.state(workspace), workspace.local_now()))


class BlameTool(AuthorTool, frozen=True):
    """Who wrote each paragraph of a file, and on which order. With a few `words`: who wrote or removed them."""

    file: str
    words: str = ""

    def run(self, workspace: Workspace) -> str:
        blamed = blame.blame(workspace, Path(self.file), self.words)
        return plain(blame_view.view(blamed, workspace.local_now(), _BLAME_ROWS))


class UndoTool(AuthorTool, frozen=True):
    """Take back a turn's work, or only its `files`. Or, with `since` (3h, 22:00, yesterday, a date), put `files` back
    as they were then. Only when the author has said so."""

    turn: str = ""
    files: tuple[str, ...] = ()
    since: str = ""

    def run(self, workspace: Workspace) -> str:
        files = [str(workspace.root / file) for file in self.files]
        return plain(undo_view.undone(undo.undo(workspace, self.turn, files, since=self.since)))


class ForbidTool(AuthorTool, frozen=True):
    """Keep a name (nominative) out of all that is written from now on. Only when the author has said so."""

    name: str

    def run(self, workspace: Workspace) -> str:
        return plain(forbid_view.forbidden(forbid.forbid(workspace, self.name)))


class SaveTool(AuthorTool, frozen=True):
    """Commit the author's files or folders, named from the workspace's root, so that the roles can see them."""

    files: tuple[str, ...]
    message: str = ""

    def run(self, workspace: Workspace) -> str:
        if not self.files:
            raise BadInput("`files` is empty.", "Name the files or folders to save.")
        paths = save.save(workspace, [str(workspace.root / file) for file in self.files], self.message)
        return plain(save_view.saved(workspace, paths))


class ImportTool(AuthorTool, frozen=True):
    """Turn transcripts, documents, chat exports or folders into Markdown under zapisy/, and commit it.
    An export's conversations are listed until the author chooses: by `match` (title words or ids), `since` or `all`."""

    files: tuple[str, ...]
    match: tuple[str, ...] = ()
    since: str = ""
    all: bool = False
    encoding: str = ""

    def run(self, workspace: Workspace) -> str:
        files = [workspace.root / os.path.expanduser(file) for file in self.files]
        outcome = importing.import_files(
            workspace, files, match=self.match, since=self.since, every=self.all, encoding=self.encoding
        )
        return plain(import_view.imported(outcome))


class BuildBookTool(AuthorTool, frozen=True):
    """Make the book's EPUB, PDF and Word files. `edition` names a translation, such as en."""

    edition: str = ""

    def run(self, workspace: Workspace) -> str:
        from covey.operations import book_build
        from covey.operations.views import book_build_view

        built = book_build.build(workspace, edition=self.edition)
        return "\n".join([*map(str, built.files), *book_build_view.remarks(built), *book_build_view.failures(built)])
