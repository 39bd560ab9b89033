"""Telling a reviewer's change to the work itself from the report that it writes."""

from collections.abc import Sequence

from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks.chains import Chain
from covey.protocol.team.permissions import may_write
from covey.protocol.turns.turn import Turn


def revises(snapshot: Snapshot, turn: Turn, paths: Sequence[str]) -> bool:
    """Whether a reviewer changes a file that a writer of its chain may write, and that somebody else changed last."""
    chain = snapshot.get(Chain, turn.chain) if turn.chain else None
    if chain is None or chain.task != turn.task or chain.first_reviewer == chain.step:
        return False
    names = [step.role for step in chain.steps[: chain.first_reviewer]]
    writers = [role for role in snapshot.team.roles if role.name in names]
    if turn.change:  # a project holds no reports
        return bool(paths)
    for path in paths:
        last = snapshot.last_change(path) if any(may_write(role, path) for role in writers) else None
        if last and snapshot.team.tagged(last.subject) != snapshot.team.find(turn.role):
            return True
    return False
