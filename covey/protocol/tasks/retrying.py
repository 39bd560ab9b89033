"""The author's retry, which is the same at every door."""

from covey.errors import BadInput
from covey.protocol.layout import AUTHOR
from covey.protocol.snapshot import Draft
from covey.protocol.tasks import answers, backlog, chains
from covey.protocol.tasks.task import State, Task
from covey.protocol.turns import shelf
from covey.protocol.turns.outcome import Effects
from covey.protocol.turns.turn import open_turns


def retry(draft: Draft, task: Task, *, fresh: bool = False) -> Task:
    """The next run starts from the task's kept work, unless `fresh`. A chain that stopped at the task goes on."""
    if task.state is State.IN_PROGRESS and any(turn.task == task.id for turn in open_turns(draft).values()):
        raise BadInput(f"{task.role} is working on task {task.id}.", "`covey release` takes the turn back.")
    task = answers.without_proposed_undo(draft, task)
    changes = {
        "losses": 0,
        "continuations": 0,
        "resume": bool(task.kept) and not fresh,
        "approval": answers.still_needs_approval(draft, task) if answers.awaits_approval(task) else task.approval,
    }
    if fresh:
        shelf.store(draft, task.id, ())
        shelf.store_plans(draft, task.id, Effects())
    if task.state is State.OPEN and (task.kept or (fresh and task.turn)):
        task = backlog.save(draft, task, "to start afresh" if fresh else "to resume from its kept work", **changes)
    else:
        task = backlog.move(draft, task, State.OPEN, f"retried by {AUTHOR}", **changes)
    chain = draft.get(chains.Chain, task.chain)
    if chain and chain.task == task.id and chain.state is chains.ChainState.STOPPED:
        task = backlog.save(draft, task, urgent=True)
        chains.resume(draft, chain)
    return task
