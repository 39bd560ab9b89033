"""Chains: one mandate, carried by ordinary tasks from role to role."""

from datetime import datetime
from enum import StrEnum

from msgspec.structs import replace

from covey.errors import BadInput
from covey.protocol.alerts.stalls import StallCause, Stalls
from covey.protocol.formats.text import fold, new_id, one_line
from covey.protocol.formats.times import stamp
from covey.protocol.isolation import alone
from covey.protocol.layout import AUTHOR, DISPATCHER, LEDGER
from covey.protocol.record import Facets, Record
from covey.protocol.settings.budgets import Cap
from covey.protocol.settings.chains import ChainStep
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import backlog
from covey.protocol.tasks.task import TASK_KEY, UNFINISHED, State, Task
from covey.protocol.team import budget, holds
from covey.protocol.team.holds import HoldReason
from covey.protocol.turns.turn import Turn

_WATCHED = 10
"""How many of the latest stopped chains are watched for a step that the author opens again by editing its file."""


class ChainState(StrEnum):
    RUNNING = "running"
    FINISHED = "finished"
    STOPPED = "stopped"


class Cause(StrEnum):
    """Why a chain is no longer running."""

    ROUNDS = "rounds"
    FULFILLED = "fulfilled"
    SENT_BACK = "sent_back"
    """By a step of the last round."""
    UNCHANGED = "unchanged"
    HANDED_OVER = "handed_over"
    """To the author."""
    TIME = "time"
    BUDGET = "budget"
    FAILED = "failed"
    REFUSED = "refused"
    """A step failed its checks."""
    CANCELLED = "cancelled"


class Chain(Record, frozen=True, kw_only=True):
    """`body` is the mandate. `round` and `step` say where it is, or where it would go on."""

    steps: tuple[ChainStep, ...]
    rounds: int = 1
    until: datetime | None = None
    budget: Cap = Cap()
    state: ChainState = ChainState.RUNNING
    round: int = 1
    step: int = 0
    task: str = ""
    """The current step's task; none while the step is still to be filed."""
    changed: bool = False
    """Whether this round has changed any file."""
    reviews: tuple[int, ...] = ()
    """The steps whose roles are named under `reviewers:`."""
    cause: Cause | None = None
    reason: str = ""
    ended: datetime | None = None
    resumed: int = 0

    folder = f"{LEDGER}/chains"

    def __post_init__(self) -> None:
        if not 0 <= self.step < len(self.steps):
            raise ValueError("`step` must count into `steps`, from 0")

    @property
    def role(self) -> str:
        return self.steps[self.step].role

    @property
    def route(self) -> str:
        return " → ".join(step.role for step in self.steps)

    @property
    def place(self) -> str:
        return f"round {self.round} of {self.rounds}, step {self.step + 1} of {len(self.steps)}"

    @property
    def first_reviewer(self) -> int:
        """The first of the reviewing steps that lead up to the current one, or else the current one."""
        first = self.step
        while first in self.reviews and first - 1 in self.reviews:
            first -= 1
        return first

    def facets(self) -> Facets:
        return Facets(self.state, title=one_line(self.body), keys=(f"ended:{stamp(self.ended)}",) if self.ended else ())


def ended_since(snapshot: Snapshot, moment: datetime) -> list[Chain]:
    return list(snapshot.find(Chain, key=(f"ended:{stamp(moment)}", "ended:~")))


def allowance(snapshot: Snapshot, chain: Chain) -> budget.Allowance:
    """A step that is woken after its chain has ended is an ordinary task, outside the chain's cap."""
    cap = chain.budget if chain.state is ChainState.RUNNING else Cap()
    turns = snapshot.find(Turn, key=f"chain:{chain.id}") if cap != Cap() else ()
    return budget.spent("for the chain", "--budget", cap, turns)


def start(draft: Draft, chain: Chain) -> Chain:
    started = draft.get(Chain, chain.id)
    if started:
        return started
    draft.describe(AUTHOR, f"chain {chain.route}: {chain.body}")
    return _set_going(draft, chain)


def resume(draft: Draft, chain: Chain) -> Chain:
    """Go on from the step where it stopped. One that used up its rounds gets one more, and a past `until` lapses."""
    draft.describe(AUTHOR, f"resume chain {chain.id}")
    task = draft.get(Task, chain.task)
    if task and task.state in (State.FAILED, State.CANCELLED):
        last = draft.get(Turn, task.turn)
        kept = last.kept if last and last.kept and last.runtime.is_model else task.kept
        backlog.reopen(draft, task, "its chain was resumed", losses=0, continuations=0, kept=kept, resume=bool(kept))
    return _set_going(draft, _running_again(draft, chain))


def _running_again(snapshot: Snapshot, chain: Chain) -> Chain:
    return replace(
        chain,
        state=ChainState.RUNNING,
        rounds=max(chain.rounds, chain.round),
        until=chain.until if chain.until and chain.until > snapshot.now else None,
        cause=None,
        reason="",
        ended=None,
        resumed=chain.resumed if chain.state is ChainState.RUNNING else chain.resumed + 1,
    )


def _set_going(draft: Draft, chain: Chain) -> Chain:
    for step in chain.steps:
        holds.lift(draft, step.role, HoldReason.ABSENT, HoldReason.REJECTED)
    chain = _advance(draft, draft.put(chain))
    if chain.cause is Cause.BUDGET:
        raise BadInput(chain.reason, "Raise that cap, then run the command again.")
    return chain


def stop(draft: Draft, chain: Chain) -> Chain:
    """A step that is running is cancelled too; its work is kept for a resume."""
    if chain.state is not ChainState.RUNNING:
        return chain
    draft.describe(AUTHOR, f"stop chain {chain.id}")
    task = draft.get(Task, chain.task)
    if task and task.state in UNFINISHED:
        backlog.move(draft, task, State.CANCELLED, "its chain was stopped")
    return _end(draft, chain, Cause.CANCELLED, "You stopped it.")


def _end(draft: Draft, chain: Chain, cause: Cause, reason: str) -> Chain:
    state = ChainState.FINISHED if cause in (Cause.ROUNDS, Cause.FULFILLED) else ChainState.STOPPED
    task = draft.get(Task, chain.task)
    reason = one_line(reason, 600)
    if task and task.state is State.OPEN:
        backlog.move(draft, task, State.CANCELLED, f"its chain stopped: {reason}")
    draft.describe(DISPATCHER, f"chain {chain.id} {state}: {reason}")
    return draft.put(replace(chain, state=state, cause=cause, reason=reason, ended=draft.now))


def _advance(draft: Draft, chain: Chain) -> Chain:
    task = draft.get(Task, chain.task)
    if task and task.state is State.DONE:
        chain = _after_step(draft, chain, task)
        task = None
    if chain.state is not ChainState.RUNNING or (task and task.state is State.IN_PROGRESS):
        return chain
    obstacle = _obstacle(draft, chain, task)
    if obstacle:
        return _end(draft, chain, *obstacle)
    return chain if task else draft.put(replace(chain, task=_file_step(draft, chain).id))


def _obstacle(snapshot: Snapshot, chain: Chain, task: Task | None) -> tuple[Cause, str] | None:
    """What keeps the current step from starting, and will not pass by waiting."""
    if task and task.state is State.CANCELLED:
        return Cause.CANCELLED, f"The step of {task.role}, task {task.id}, was cancelled."
    if task and task.state is State.FAILED:
        last = snapshot.get(Turn, task.turn)
        cause = Cause.REFUSED if last and last.refusals else Cause.FAILED
        return cause, f"The step of {task.role}, task {task.id}, failed: {task.reason}"
    if chain.until and snapshot.now >= chain.until:
        return Cause.TIME, "Its time (--until) is up."
    if not snapshot.team.name(chain.role):
        return Cause.FAILED, str(snapshot.team.unknown(chain.role))
    for hold in snapshot.find(holds.Hold, state=HoldReason.REJECTED, role=fold(chain.role)):
        if not hold.fallback:
            return Cause.FAILED, f"{chain.role} is stopped: {hold.body}"
    role = snapshot.team.find(chain.role)
    daily = budget.shared(snapshot, role) if role and role.runtime.is_model else []
    reached = budget.first_reached([allowance(snapshot, chain), *daily])
    return (Cause.BUDGET, reached) if reached else None


def _after_step(draft: Draft, chain: Chain, task: Task) -> Chain:
    turns = list(draft.find(Turn, key=f"task:{task.id}", newest=True))
    changed = chain.changed or any(turn.changed for turn in turns)
    asked = turns[0].next if turns else ""
    roles = [step.role for step in chain.steps]
    earlier = [at for at in range(chain.step + 1) if roles[at] == asked]
    sent_back = bool(earlier) and asked not in roles[chain.step + 1 : chain.step + 2]
    step = earlier[-1] if sent_back else (chain.step + 1) % len(roles)
    new_round = step <= chain.step
    next_round = chain.round + 1 if new_round else chain.round
    moved = replace(chain, step=step, task="", round=next_round, changed=changed and not new_round)
    if turns and turns[0].end_chain:
        return _end(draft, moved, Cause.FULFILLED, f"{task.role} ended it: {turns[0].summary}")
    if new_round and chain.round >= chain.rounds:
        if sent_back:
            return _end(
                draft, moved, Cause.SENT_BACK, f"{task.role} sent the work back to {asked}; no rounds are left."
            )
        done = f"All its {chain.rounds} rounds are done." if chain.rounds > 1 else "Its one round is done."
        return _end(draft, moved, Cause.ROUNDS, done)
    if asked == AUTHOR:
        return _end(draft, moved, Cause.HANDED_OVER, f"{task.role} handed the keyboard to you: {turns[0].summary}")
    if new_round and not changed:
        return _end(draft, moved, Cause.UNCHANGED, f"Round {chain.round} changed nothing.")
    return moved


def _file_step(draft: Draft, chain: Chain) -> Task:
    step = chain.steps[chain.step]
    body = [
        f"Mandate:\n\n{chain.body}",
        f"Your step: {step.order}" if step.order else "",
        f"This is {chain.place} in the chain {chain.route}. It goes on by itself when you are done.",
    ]
    if chain.step > 0:
        body.append("To send the work back, name an earlier role as next (`--next ROLE`).")
    if chain.step + 1 == len(chain.steps):  # only the last step is told how, so that no writer skips its reviewer
        body.append("If the whole mandate is fulfilled, end the chain (`--end-chain`).")
    title = f"{one_line(step.order or chain.body, 80)} ({chain.place})"
    task = Task(id=new_id(), title=title, role=step.role, body="\n\n".join(filter(None, body)), urgent=True)
    draft.describe(DISPATCHER, f"chain {chain.id}: {chain.place} goes to {step.role}")
    return backlog.add(draft, replace(task, chain=chain.id, expect=step.expect))


def apply_rules(draft: Draft) -> None:
    for chain in list(draft.find(Chain, state=ChainState.STOPPED, newest=True, limit=_WATCHED)):
        step = draft.get(Task, chain.task)
        # A step that was only woken is urgent. Any other was opened by an edit of its file, which is a retry.
        if step and step.state is State.OPEN and not step.urgent:
            draft.describe(DISPATCHER, f"chain {chain.id} goes on: its step was opened again")
            backlog.save(draft, step, urgent=True)
            draft.put(_running_again(draft, chain))
    for chain in list(draft.find(Chain, state=ChainState.RUNNING)):
        with alone(draft, chain):
            _advance(draft, chain)


def serves(snapshot: Snapshot, chain_id: str, task: Task | None) -> bool:
    """Whether the chain needs this task run: its step, what the step waits for, or what its role must do first."""
    chain = snapshot.get(Chain, chain_id)
    step = snapshot.get(Task, chain.task) if chain and chain.state is ChainState.RUNNING else None
    if task is None or step is None:
        return False
    if step.state is State.OPEN:
        return task.role == step.role
    # An awaited task may wait for others in turn, or stand behind them, so any task can be on the way to it.
    return step.state is State.BLOCKED and step.wait.startswith(TASK_KEY)


def waiting(snapshot: Snapshot, chain: Chain) -> str:
    """What a running chain waits for, if that is not a managed role's turn."""
    task = snapshot.get(Task, chain.task) if chain.state is ChainState.RUNNING else None
    stall = Stalls(snapshot).why(task) if task else None
    if stall is None or stall.cause in (StallCause.NEXT, StallCause.BEHIND):
        return ""
    return f"The chain waits: {stall}"
