"""Chains: one mandate, carried by ordinary tasks from role to role."""

from datetime import datetime
from enum import StrEnum

from msgspec.structs import replace

from covey.errors import BadInput
from covey.protocol import backlog, budget
from covey.protocol.layout import AUTHOR, DISPATCHER, LEDGER
from covey.protocol.record import Facets, Record
from covey.protocol.settings.budgets import Cap
from covey.protocol.settings.chains import Step
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.task import State, Task
from covey.protocol.text import new_id, one_line
from covey.protocol.turn import Turn


class Progress(StrEnum):
    RUNNING = "running"
    FINISHED = "finished"
    STOPPED = "stopped"


class Chain(Record, frozen=True, kw_only=True):
    """`body` is the mandate."""

    steps: tuple[Step, ...]
    rounds: int = 1
    until: datetime | None = None
    budget: Cap = Cap()
    state: Progress = Progress.RUNNING
    round: int = 1
    step: int = 0
    task: str = ""
    """The current step's task; none while the step is still to be filed."""
    changed: bool = False
    """Whether this round has changed any file."""
    reason: str = ""
    ended: datetime | None = None

    folder = f"{LEDGER}/chains"

    def facets(self) -> Facets:
        return Facets(self.state, title=one_line(self.body))


def allowance(snapshot: Snapshot, chain: Chain) -> budget.Allowance:
    return budget.spent(
        "for the chain", f"chain {chain.id}", chain.budget, snapshot.find(Turn, key=f"chain:{chain.id}")
    )


def start(draft: Draft, chain: Chain) -> Chain:
    if started := draft.get(Chain, chain.id):
        return started
    if not (mandate := backlog.clean(chain.body)):
        raise BadInput("A chain needs a mandate.")
    steps = tuple(replace(step, role=draft.team.role(step.role).name) for step in chain.steps)
    draft.describe(AUTHOR, f"chain {' → '.join(step.role for step in steps)}: {mandate}")
    return _advance(draft, draft.put(replace(chain, steps=steps, body=mandate)))


def resume(draft: Draft, chain: Chain) -> Chain:
    """Go on from the step where it stopped. One that used up its rounds gets one more."""
    task = draft.get(Task, chain.task)
    if task and task.state in (State.FAILED, State.CANCELLED):
        backlog.reopen(draft, task, "its chain was resumed", losses=0, continuations=0, resume=bool(task.kept))
    draft.describe(AUTHOR, f"resume chain {chain.id}")
    chain = replace(chain, state=Progress.RUNNING, reason="", ended=None, rounds=max(chain.rounds, chain.round))
    return _advance(draft, draft.put(chain))


def end(draft: Draft, chain: Chain, state: Progress, reason: str) -> Chain:
    task = draft.get(Task, chain.task)
    if task and task.state is State.OPEN:
        backlog.move(draft, task, State.CANCELLED, f"its chain stopped: {reason}")
    draft.describe(DISPATCHER, f"chain {chain.id} {state}: {reason}")
    return draft.put(replace(chain, state=state, reason=reason, ended=draft.now))


def _advance(draft: Draft, chain: Chain) -> Chain:
    task = draft.get(Task, chain.task)
    if task and task.state is State.DONE:
        chain = _after_step(draft, chain, task)
        task = None
    if chain.state is not Progress.RUNNING or (task and task.state is State.IN_PROGRESS):
        return chain
    if task and task.state in (State.FAILED, State.CANCELLED):
        return end(draft, chain, Progress.STOPPED, f"the step of {task.role} is {task.state}. {task.reason}".strip())
    if chain.until and draft.now >= chain.until:
        return end(draft, chain, Progress.STOPPED, "its time (--until) is up")
    if chain.budget != Cap() and (reached := allowance(draft, chain).reached()):
        return end(draft, chain, Progress.STOPPED, reached)
    if task:
        return chain
    if not draft.team.name(chain.steps[chain.step].role):
        return end(draft, chain, Progress.STOPPED, str(draft.team.unknown(chain.steps[chain.step].role)))
    return draft.put(replace(chain, task=_file_step(draft, chain).id))


def _after_step(draft: Draft, chain: Chain, task: Task) -> Chain:
    turns = list(draft.find(Turn, key=f"task:{task.id}", newest=True))
    changed = chain.changed or any(turn.changed for turn in turns)
    asked, roles = turns[0].next if turns else "", [step.role for step in chain.steps]
    sent_back = asked in roles[: chain.step + 1] and asked not in roles[chain.step + 1 : chain.step + 2]
    step = roles.index(asked) if sent_back else (chain.step + 1) % len(roles)
    new_round = step <= chain.step
    moved = replace(chain, step=step, task="", round=chain.round + new_round, changed=changed and not new_round)
    if turns and (turns[0].end_chain or asked == AUTHOR):
        return end(draft, moved, Progress.FINISHED, f"{task.role} ended it: {turns[0].summary}")
    if new_round and chain.round >= chain.rounds:
        if sent_back:
            return end(draft, moved, Progress.STOPPED, f"{task.role} sent the work back, but no rounds are left")
        return end(draft, moved, Progress.FINISHED, f"all its rounds ({chain.rounds}) are done")
    if new_round and not changed:
        return end(draft, moved, Progress.STOPPED, f"round {chain.round} changed nothing")
    return moved


def _file_step(draft: Draft, chain: Chain) -> Task:
    step = chain.steps[chain.step]
    where = f"round {chain.round} of {chain.rounds}, step {chain.step + 1} of {len(chain.steps)}"
    body = [
        f"Mandate:\n\n{chain.body}",
        f"Your step: {step.order}" if step.order else "",
        f"This is {where} in the chain {' → '.join(each.role for each in chain.steps)}. "
        "It goes on by itself when you are done. To send the work back, name an earlier role as next. "
        "If the whole mandate is fulfilled, end the chain.",
    ]
    title = f"{one_line(step.order or chain.body, 80)} ({where})"
    task = Task(id=new_id(), title=title, role=step.role, body="\n\n".join(filter(None, body)), urgent=True)
    draft.describe(DISPATCHER, f"chain {chain.id}: {where} goes to {step.role}")
    return backlog.add(draft, replace(task, chain=chain.id, expect=step.expect))


def settle(draft: Draft) -> None:
    for chain in list(draft.find(Chain, state=Progress.RUNNING)):
        _advance(draft, chain)
