"""What one turn put on the shared branch, and how a turn or a commit is found by its id."""

import re
from typing import NamedTuple

from covey.engine.workspace import Workspace
from covey.protocol.history.origins import Origin, origin
from covey.protocol.snapshot import Edit, Snapshot
from covey.protocol.turns import shelf
from covey.protocol.turns.outcome import ACCEPTED
from covey.protocol.turns.turn import Result, Turn
from covey.store.git import diffs, history

_TURN_TRAILER = re.compile(r"^Covey-Turn: (.*)$", re.MULTILINE)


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
        return [
            commit.oid
            for commit in reversed(candidates)
            if origin(snapshot, commit.oid).id == turn.id
            or (turn.state in ACCEPTED and turn.id in _turns_in(snapshot, commit.oid))
        ]


def _turns_in(snapshot: Snapshot, commit: str) -> list[str]:
    return _TURN_TRAILER.findall((snapshot.blob(commit) or b"").decode(errors="replace"))


def own_share(workspace: Workspace, turn: Turn, commit: str) -> list[Edit]:
    """Approvals that come together land in one commit. What it takes off the shelf tells whose work is which."""
    edits = history.edits_of(workspace.store.git, commit)
    with workspace.read() as snapshot:
        if len(set(_turns_in(snapshot, commit))) < 2:
            return edits
        shelved = shelf.taken_off(snapshot, edits)
    own = shelved.pop(turn.task, set())
    if turn.state is Result.PROPOSED:
        return [edit for edit in edits if edit.path in own]
    return [edit for edit in edits if not any(edit.path in paths for paths in shelved.values())]


def makers(workspace: Workspace, commit: str, paths: list[str]) -> list[Origin]:
    """Who made the commit's change to each of the paths."""
    with workspace.read() as snapshot:
        found = origin(snapshot, commit)
        ids = set(_turns_in(snapshot, commit))
        turns = [snapshot.get(Turn, id) for id in sorted(ids)] if len(ids) > 1 else []
    by_path: dict[str, Origin] = {}
    for turn in turns:
        if turn and turn.state in ACCEPTED:
            maker = found._replace(
                who=turn.role, summary=turn.summary, turn=turn, is_approved=turn.state is Result.PROPOSED
            )
            by_path |= {edit.path: maker for edit in own_share(workspace, turn, commit)}
    return [by_path.get(path, found) for path in paths]


def commits(workspace: Workspace, turn: Turn, tip: str) -> list[LandedCommit]:
    """Those that hold the turn's work, the oldest first."""
    if is_taken_off(turn):
        return []
    found = []
    for oid in _all_commits(workspace, turn, tip):
        edits = [edit for edit in own_share(workspace, turn, oid) if not diffs.is_bookkeeping(edit.path)]
        if edits:
            found.append(LandedCommit(oid, edits))
    return found


def edits(workspace: Workspace, turn: Turn, tip: str) -> list[Edit]:
    """What those commits come to."""
    from covey.engine.turns.attached.pushed import net

    return net(edit for commit in commits(workspace, turn, tip) for edit in commit.edits)


def proposed(workspace: Workspace, turn: Turn, tip: str) -> list[Edit]:
    """What the turn put up for approval, also after a later version has taken its place on the shelf."""
    objects = workspace.store.objects
    closing = history.of_turn(objects.git, turn.id, turn.base, tip)[-1:] if turn.state is Result.PROPOSED else []
    entry = objects.entry(objects.root(closing[0].oid), shelf.list_path(turn.task)) if closing else None
    return list(shelf.parse_list(turn.task, objects.read(entry.oid))) if entry else []


def commit_named(workspace: Workspace, id: str, tip: str) -> Origin | None:
    """Only a commit of the shared branch counts: the repository also holds work that did not land."""
    store = workspace.store
    oid = store.objects.resolve(f"{id}^{{commit}}") if re.fullmatch("[0-9a-f]{7,64}", id) else None
    if oid is None or not store.git.is_ancestor(oid, tip):
        return None
    with workspace.read() as snapshot:
        return origin(snapshot, oid)
