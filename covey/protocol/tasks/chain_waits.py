"""What a running chain is waiting for."""

from covey.protocol.alerts.stall import StallCause
from covey.protocol.alerts.stalls import Stalls
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks import dependencies
from covey.protocol.tasks.chains import Chain, ChainState, delegated
from covey.protocol.tasks.task import State, Task


def _awaited(snapshot: Snapshot, chain: Chain | None) -> list[Task]:
    """The step of a running chain or, once that is done, what it has passed on."""
    step = snapshot.get(Task, chain.task) if chain and chain.state is ChainState.RUNNING else None
    if chain is None or step is None:
        return []
    return delegated(snapshot, chain) if step.state is State.DONE else [step]


def serves(snapshot: Snapshot, chain_id: str, task: Task | None) -> bool:
    """Whether the chain needs this task run: one that it awaits, or one that stands in the way of that."""
    if task is None:
        return False
    awaited = _awaited(snapshot, snapshot.get(Chain, chain_id))
    ids = {each.id for each in awaited}
    for each in awaited:
        links = dependencies.unmet(snapshot, each) if each.state is State.OPEN else [dependencies.awaited(each)]
        if each.state is State.OPEN and not links and task.role == each.role:
            return True
        # A task outside the chain may wait for others in turn, or stand behind them, so any can be on the way to it.
        if any(link and link not in ids for link in links):
            return True
    return False


def waiting(snapshot: Snapshot, chain: Chain) -> str:
    """What a running chain waits for, if that is not a managed role's turn."""
    if chain.after and chain.state is ChainState.RUNNING:
        return f"It is queued after chain {chain.after}."
    stalls = Stalls(snapshot)
    reasons = [stalls.why(task) for task in _awaited(snapshot, chain)]
    if not reasons or any(stall is None or stall.cause in (StallCause.NEXT, StallCause.BEHIND) for stall in reasons):
        return ""
    return f"The chain waits: {reasons[0]}"
