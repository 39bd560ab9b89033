"""Undoing the work on a file, for a role that has no shell to run `git restore` in."""

import os

from covey.engine.turns.open_turn import OpenTurn
from covey.engine.turns.verbs.base import Verb
from covey.errors import BadInput
from covey.protocol.team.permissions import is_plain


class Restore(Verb, frozen=True):
    """Undo your changes to a file."""

    path: str

    @classmethod
    def is_offered(cls, open_turn: OpenTurn) -> bool:
        return open_turn.restore is not None

    def perform(self, open_turn: OpenTurn) -> str:
        assert open_turn.restore
        path = os.path.normpath(self.path).removeprefix(f"{open_turn.tree}/")
        if "\0" in path or not is_plain(path) or not open_turn.restore(path):
            raise BadInput(f"`{self.path}` is not a file of the work tree.", "Give one file's path from its root.")
        return f"restored {path}" if os.path.lexists(open_turn.tree / path) else f"deleted {path}, which was new"


VERBS = (Restore,)
