"""Landing an undo that the lead proposed and the author has approved."""

from contextlib import suppress

from covey.engine.history import overlaps, undoing
from covey.engine.history.overlaps import Overlapped
from covey.engine.turns.attached import pushed
from covey.engine.workspace import Workspace
from covey.errors import Refused
from covey.protocol.history import undo_records
from covey.protocol.inbox import intake
from covey.protocol.snapshot import Draft, Edit
from covey.protocol.tasks import answers, backlog
from covey.protocol.tasks.task import Task
from covey.protocol.turns import shelf
from covey.protocol.turns.applying import Conflict
from covey.protocol.turns.turn import Turn
from covey.store.git import diffs


def land(workspace: Workspace, id: str) -> Task:
    """The diff that the author saw lands beside whatever came since. If it cannot, the task goes back to the lead."""
    while True:
        with suppress(Conflict):
            return _attempt(workspace, id)


def _attempt(workspace: Workspace, id: str) -> Task:
    objects = workspace.store.objects
    with workspace.read() as snapshot:
        task = backlog.lookup(snapshot, id)
        turn = snapshot.get(Turn, task.turn)
        if turn is None or not shelf.is_approved(snapshot, task):
            return task
        steps = diffs.paired(objects, pushed.undoing(shelf.load(snapshot, id)))
        tip = snapshot.commit
    edits: tuple[Edit, ...] = ()
    refusal = ""
    try:
        renamed = overlaps.renamed_since(objects, turn.base, tip, steps)
        edits = overlaps.reverted(workspace, steps, [turn.base], renamed, tip)
        undoing.refuse_leaks(workspace, edits)
    except (Overlapped, Refused) as error:
        refusal = str(error)
    else:
        undoing.refuse_uncommitted(workspace, edits)

    def conclude(draft: Draft) -> Task:
        now = backlog.lookup(draft, id)
        if now.turn != turn.id or not shelf.is_approved(draft, now):
            return now
        if refusal:
            return answers.refuse_undo(draft, now, refusal)
        undo_records.require_unchanged(draft, edits)
        landed = answers.land_approved(draft, now, turn, edits, take_in=intake.take_in)
        _ = draft.team.config  # raises if the undo would break covey.yaml
        return landed

    return workspace.transact(conclude)
