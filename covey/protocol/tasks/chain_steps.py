"""What a chain asks of the role that takes one of its steps."""

from covey.protocol.settings.role import Role
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks.chains import Chain, ChainState
from covey.protocol.tasks.task import Task


def chain_at(snapshot: Snapshot, task: Task) -> Chain | None:
    """The running chain whose current step is this task."""
    chain = snapshot.get(Chain, task.chain) if task.chain else None
    return chain if chain and chain.state is ChainState.RUNNING and chain.task == task.id else None


def instructions(snapshot: Snapshot, role: Role, task: Task) -> str:
    """How to end the step, in the terms of the role's own tools. Nothing for a task that is no step."""
    chain = chain_at(snapshot, task)
    if chain is None:
        return ""
    return f"This is {chain.place} in the chain {chain.route}."
