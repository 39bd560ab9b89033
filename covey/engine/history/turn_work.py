"""What one turn put on the shared branch, and how a turn or a commit is found by its id."""

import re
from typing import NamedTuple

from covey.engine.workspace import Workspace
from covey.protocol.history.origins import Origin, origin
from covey.protocol.snapshot import Edit
from covey.protocol.turns.turn import Turn
from covey.store.git import diffs, history


class LandedCommit(NamedTuple):
    oid: str
    edits: list[Edit]
    """Without covey's bookkeeping."""


def is_taken_off(turn: Turn) -> bool:
    """Whether what its role pushed with git has been taken off the branch again."""
    return bool(turn.attached and turn.kept and not turn.changed)


def _all_commits(workspace: Workspace, turn: Turn, tip: str) -> list[str]:
    """An attached role's own commits, the closing one and the approval, the oldest first."""
    git = workspace.store.git
    candidates = history.of_turn(git, turn.id, turn.base, tip)
    if turn.attached:
        candidates = [*candidates, *history.by_others(git, turn.base, candidates[-1].oid if candidates else tip)]
    with workspace.read() as snapshot:
        return [commit.oid for commit in reversed(candidates) if origin(snapshot, commit.oid).id == turn.id]


def commits(workspace: Workspace, turn: Turn, tip: str) -> list[LandedCommit]:
    """Those that hold the turn's work, the oldest first."""
    if is_taken_off(turn):
        return []
    found = []
    for oid in _all_commits(workspace, turn, tip):
        edits = [edit for edit in history.edits_of(workspace.store.git, oid) if not diffs.is_bookkeeping(edit.path)]
        if edits:
            found.append(LandedCommit(oid, edits))
    return found


def edits(workspace: Workspace, turn: Turn, tip: str) -> list[Edit]:
    """What those commits come to."""
    from covey.engine.turns.attached.pushed import net

    return net(edit for commit in commits(workspace, turn, tip) for edit in commit.edits)


def commit_named(workspace: Workspace, id: str, tip: str) -> Origin | None:
    """Only a commit of the shared branch counts: the repository also holds work that did not land."""
    store = workspace.store
    oid = store.objects.resolve(f"{id}^{{commit}}") if re.fullmatch("[0-9a-f]{7,64}", id) else None
    if oid is None or not store.git.is_ancestor(oid, tip):
        return None
    with workspace.read() as snapshot:
        return origin(snapshot, oid)
