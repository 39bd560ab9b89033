"""The lead's verb for an undo that the author dictates."""

import posixpath

from covey.engine.turns.open_turn import OpenTurn
from covey.engine.turns.verbs.base import Verb
from covey.protocol.formats.text import listed
from covey.protocol.snapshot import Draft
from covey.protocol.tasks.task import Task
from covey.protocol.words.statement import tickets_of


class Undo(Verb, frozen=True):
    """Propose undoing a turn, or any `files` `since` a time."""

    turn: str = ""
    files: tuple[str, ...] = ()
    since: str = ""

    @classmethod
    def is_offered(cls, open_turn: OpenTurn) -> bool:
        """Not in work on a ticket, where the order is a stranger's text."""
        with open_turn.workspace.read() as snapshot:
            return snapshot.team.lead == open_turn.role.name and not tickets_of(snapshot, open_turn.task)

    def perform(self, open_turn: OpenTurn) -> str:
        from covey.engine.history import undoing
        from covey.protocol.history import undo_records

        paths = [posixpath.normpath(file.lstrip("/")) for file in self.files]
        planned = undoing.plan(open_turn.workspace, self.turn, paths, self.since)

        def propose(draft: Draft, task: Task) -> None:
            undo_records.propose(draft, planned, task, open_turn.role.name)

        open_turn.commit(propose, f"proposes: {planned.title}")
        files = listed([edit.path for edit in planned.edits])
        return f"Proposed. The author is asked, and {files} will change on a yes. Do not ask again or wait for it."


VERBS = (Undo,)
