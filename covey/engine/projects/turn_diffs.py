"""What a turn did to a project, for the author."""

from typing import NamedTuple

from covey.engine.history import turn_work
from covey.engine.projects import sites
from covey.engine.workspace import Workspace
from covey.errors import BadInput, Offline
from covey.protocol.snapshot import Edit
from covey.protocol.tasks.task import Task
from covey.protocol.turns import shelf
from covey.protocol.turns.turn import Turn
from covey.store.git.objects import Objects
from covey.store.turns import kept


class ProjectEdits(NamedTuple):
    objects: Objects
    edits: list[Edit]
    has_landed: bool


def of_turn(workspace: Workspace, turn: Turn) -> ProjectEdits:
    """Its commit, or else the work that was proposed or kept."""
    with workspace.read() as snapshot:
        task = snapshot.get(Task, turn.task)
        shelved = list(shelf.load(snapshot, turn.task)) if task and task.turn == turn.id else []
        tip = snapshot.commit
    if not (shelved or turn.commit):
        shelved = turn_work.proposed(workspace, turn, tip)
    objects = sites.stored_for(workspace, turn).objects
    if (turn.commit or shelved) and not objects.resolve(turn.head):
        try:
            sites.of_turn(workspace, turn)  # it fetches what the change builds on
        except (BadInput, Offline) as error:
            workspace.warn(f"Its diff cannot be shown. {error}")
    if (turn.commit or shelved) and not objects.resolve(turn.head):
        return ProjectEdits(objects, [], bool(turn.commit))
    if turn.commit:
        return ProjectEdits(objects, objects.diff(f"{turn.commit}^", turn.commit), True)
    sites.copy_files(workspace.store.objects, objects, (edit.after for edit in shelved))
    aside = shelved or kept.load(objects, turn.kept)
    return ProjectEdits(objects, aside, not aside)
