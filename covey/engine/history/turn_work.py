"""What one turn put on the shared branch."""

from typing import NamedTuple

from covey.engine.workspace import Workspace
from covey.protocol.history.origins import origin
from covey.protocol.snapshot import Edit
from covey.protocol.turns.turn import Turn
from covey.store.git import diffs, history


class LandedCommit(NamedTuple):
    oid: str
    edits: list[Edit]
    """Without covey's bookkeeping."""


def commits(workspace: Workspace, turn: Turn, tip: str) -> list[LandedCommit]:
    """Those that hold the turn's work, the oldest first: an attached role's own, the closing one, the approval."""
    git = workspace.store.git
    candidates = history.of_turn(git, turn.id, turn.base, tip)
    if turn.attached:
        candidates = [*candidates, *history.by_others(git, turn.base, candidates[-1].oid if candidates else tip)]
    with workspace.read() as snapshot:
        own = [commit.oid for commit in reversed(candidates) if origin(snapshot, commit.oid).id == turn.id]
    found = []
    for oid in own:
        edits = [edit for edit in history.edits_of(git, oid) if not diffs.is_bookkeeping(edit.path)]
        if edits:
            found.append(LandedCommit(oid, edits))
    return found


def edits(workspace: Workspace, turn: Turn, tip: str) -> list[Edit]:
    """What those commits come to."""
    from covey.engine.turns.attached.pushed import net

    return net(edit for commit in commits(workspace, turn, tip) for edit in commit.edits)
