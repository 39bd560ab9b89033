"""In which round of its chain a turn ran."""

from collections.abc import Iterable

from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks.chains import Chain
from covey.protocol.tasks.task import Task
from covey.protocol.turns.turn import Turn


def rounds(snapshot: Snapshot, turns: Iterable[Turn]) -> dict[str, int]:
    """By the turn's id. Turns outside a chain are left out."""
    found: dict[str, int] = {}
    for id in {turn.chain for turn in turns if turn.chain}:
        chain = snapshot.get(Chain, id)
        if chain:
            found |= _of_chain(snapshot, chain)
    return found


def _of_chain(snapshot: Snapshot, chain: Chain) -> dict[str, int]:
    """A round ends after its last step, and whenever the work goes back."""
    found = {}
    number, step = 1, 0
    last: Turn | None = None
    for turn in snapshot.find(Turn, key=f"chain:{chain.id}"):
        task = snapshot.get(Task, turn.task)
        if task and not task.parent:
            if last and last.task != turn.task:
                following = chain.steps[step + 1].role if step + 1 < len(chain.steps) else ""
                if following == turn.role and not (last.sends_back or last.revised):
                    step += 1
                else:
                    number += 1
                    own = [at for at in range(step + 1) if chain.steps[at].role == turn.role]
                    step = max(own, default=0) if following or last.sends_back or last.next == turn.role else 0
            last = turn
        found[turn.id] = number
    return found
