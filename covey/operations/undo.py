"""The author's undo."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from covey.engine.history import undoing
from covey.engine.workspace import Workspace
from covey.errors import Offline
from covey.operations import project_names
from covey.operations.save import relative
from covey.protocol.history import undo_records
from covey.protocol.turns.applying import Conflict
from covey.protocol.turns.turn import Turn
from covey.store.git import diffs


class Undone(NamedTuple):
    turn: Turn
    """The undo's own record."""
    files: list[diffs.Difference]


def undo(workspace: Workspace, id: str = "", files: Sequence[str] = (), *, since: str = "") -> Undone:
    """Take back a turn's work, or only that in `files`. Or put `files` back as they were at the moment `since`."""
    workspace.actor.must_be_author("undo")
    # With a turn, the refusal names that turn's change.
    with project_names.explained(workspace, "undo", [Path(file).absolute() for file in files if since], id):
        return _undo(workspace, id, relative(workspace, files), since)


def _undo(workspace: Workspace, id: str, paths: Sequence[str], since: str) -> Undone:
    objects = workspace.store.objects
    workspace.catch_up(patient=True)
    with suppress(Offline):  # the commit says so
        workspace.store.refresh()
    while True:
        planned = undoing.plan(workspace, id, paths, since)
        undoing.refuse_uncommitted(workspace, planned.edits)
        with suppress(Conflict):  # a turn has landed in one of the files meanwhile
            turn = workspace.write(partial(undo_records.commit, undo=planned))
            return Undone(turn, diffs.compare(objects, diffs.paired(objects, planned.edits)))
