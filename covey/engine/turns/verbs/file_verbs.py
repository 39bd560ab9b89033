"""Reading, searching and counting a role's files. An API role has the first two among its file tools."""

from typing import TYPE_CHECKING

from covey.engine.turns.open_turn import OpenTurn
from covey.engine.turns.verbs.base import Verb
from covey.protocol.layout import HISTORY
from covey.protocol.settings.role import Runtime
from covey.protocol.team.permissions import is_in_project
from covey.store.git import ignoring
from covey.store.git.command import Git

if TYPE_CHECKING:
    from covey.runtimes.api.reading import Reader


def _reader(open_turn: OpenTurn, path: str) -> "Reader":
    from covey.runtimes.api.reading import Reader
    from covey.runtimes.api.tree import RoleFiles

    hidden = set[str]()
    if open_turn.role.runtime is Runtime.ATTACHED:
        # It works in the checkout, whose ignored files may hold keys, and whose records grow with every turn.
        hidden.update(ignoring.in_checkout(Git.at(open_turn.workspace.repo)))
        if not is_in_project(open_turn.role):
            hidden.update(folder for folder in HISTORY if folder not in path)
    return Reader(RoleFiles(open_turn.tree, open_turn.role, hidden), check=lambda: None)


def _sendable(text: str) -> str:
    """A file's name need not be valid Unicode."""
    return text.encode(errors="replace").decode()


class _FileTool(Verb, frozen=True):
    reads_only = True

    @classmethod
    def is_offered(cls, open_turn: OpenTurn) -> bool:
        return not open_turn.role.runtime.is_api


class Read(_FileTool, frozen=True):
    """Read numbered lines of a transcript (without its timestamps), a PDF or any text, from `line` to `last`."""

    path: str
    line: int = 1
    last: int = 0
    skip: int = 0
    raw: bool = False

    def perform(self, open_turn: OpenTurn) -> str:
        return _sendable(_reader(open_turn, self.path).read_file(self.path, self.line, self.last, self.skip, self.raw))


class Search(_FileTool, frozen=True):
    """Find text, even across lines and a transcript's cues. `path` may be a glob. `context` adds lines around."""

    text: str
    path: str = ""
    regex: bool = False
    context: int = 0
    skip: int = 0

    def perform(self, open_turn: OpenTurn) -> str:
        reader = _reader(open_turn, self.path)
        return _sendable(reader.search_files(self.text, self.path, self.regex, self.context, self.skip))


class Words(Verb, frozen=True):
    """Count words."""

    reads_only = True
    path: str

    def perform(self, open_turn: OpenTurn) -> str:
        return _sendable(_reader(open_turn, self.path).count_words(self.path))


VERBS: tuple[type[Verb], ...] = (Read, Search, Words)
