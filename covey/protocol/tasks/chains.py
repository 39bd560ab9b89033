"""Chains: one mandate, carried by ordinary tasks from role to role."""

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum

from msgspec.structs import replace

from covey.errors import BadInput
from covey.protocol.formats.text import fold, new_id, one_line
from covey.protocol.formats.times import stamp
from covey.protocol.isolation import alone
from covey.protocol.layout import AUTHOR, DISPATCHER, LEDGER
from covey.protocol.record import Facets, Record
from covey.protocol.settings.budgets import Cap
from covey.protocol.settings.chains import ChainStep
from covey.protocol.settings.role import Runtime
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import backlog, delegation
from covey.protocol.tasks.task import APPROVAL, UNFINISHED, State, Task
from covey.protocol.team import budget, holds
from covey.protocol.team.holds import HoldReason
from covey.protocol.turns.turn import Result, Turn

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


class CapReached(BadInput):
    """A chain cannot start or go on, because its own cap or the day's is used up."""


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
    accepted: bool = False
    """Whether this round's latest review accepted the work."""
    interrupted: tuple[str, ...] = ()
    """The delegated tasks that were cancelled when it stopped. They are opened again when it goes on."""
    failed: tuple[str, ...] = ()
    """The delegated tasks whose failure stopped it."""
    cause: Cause | None = None
    reason: str = ""
    ended: datetime | None = None
    resumed: int = 0
    dismissed: bool = False
    """The author has seen that it stopped, and leaves it so."""
    after: str = ""
    """The chain that it is queued behind. It is cleared when this one starts."""
    ordered_in: str = ""
    """The task in which the lead queued it."""
    file: str = ""
    """The one file that it is about, if covey knows that."""
    project: str = ""
    change: str = ""
    """The change that its steps belong to, once one of them is done."""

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

    @property
    def is_last_step(self) -> bool:
        return self.step + 1 == len(self.steps)

    @property
    def is_review(self) -> bool:
        """Whether the current step judges the work. With no reviewer named, the last one does."""
        return self.step in self.reviews if self.reviews else self.step > 0 and self.is_last_step

    @property
    def writing_step(self) -> int:
        """Where work is sent back to if no role is named: the nearest earlier step that is no review."""
        return max((at for at in range(self.step) if at not in self.reviews), default=0)

    def earlier_step(self, role: str, *, even_if_next: bool = False) -> int | None:
        """The role's nearest step up to the current one. Naming the role that comes next anyway sends nothing back."""
        if not (even_if_next or self.is_last_step) and self.steps[self.step + 1].role == role:
            return None
        return max((at for at in range(self.step + 1) if self.steps[at].role == role), default=None)

    def facets(self) -> Facets:
        keys = [f"ended:{stamp(self.ended)}"] if self.ended else []
        if self.file:
            keys.append(f"file:{self.file}")
        return Facets(self.state, title=one_line(self.body), keys=tuple(keys))


def ended_since(snapshot: Snapshot, moment: datetime) -> list[Chain]:
    return list(snapshot.find(Chain, key=(f"ended:{stamp(moment)}", "ended:~")))


def allowance(snapshot: Snapshot, chain: Chain) -> budget.Allowance:
    """A step that is woken after its chain has ended is an ordinary task, outside the chain's cap."""
    cap = chain.budget if chain.state is ChainState.RUNNING else Cap()
    turns = snapshot.find(Turn, key=f"chain:{chain.id}") if cap != Cap() else ()
    return budget.spent("for the chain", "--budget", cap, turns)


def ahead(snapshot: Snapshot, chain: Chain) -> Chain | None:
    """The chain that has started, and that keeps this queued one from starting."""
    passed = {chain.id}
    other = snapshot.get(Chain, chain.after) if chain.after else None
    waiting = None
    while other and other.after and other.id not in passed:
        passed.add(other.id)
        if other.state is ChainState.RUNNING:
            waiting = other
        other = snapshot.get(Chain, other.after)
    if other and other.id not in passed and _holds_queue(snapshot, other):
        return other
    return waiting


def _holds_queue(snapshot: Snapshot, chain: Chain) -> bool:
    """The next chain goes on past one that has trouble of its own, but not past what would stop it too."""
    if chain.state is ChainState.RUNNING:
        step = snapshot.get(Task, chain.task)
        awaited = delegated(snapshot, chain) or ([step] if step else [])
        return not any(task.state is State.BLOCKED and task.wait in (AUTHOR, APPROVAL) for task in awaited)
    if chain.cause is Cause.BUDGET:
        return not allowance(snapshot, replace(chain, state=ChainState.RUNNING)).reached()
    if chain.cause is Cause.FAILED:
        return _rejection(snapshot, chain.role) is not None
    return chain.cause is Cause.CANCELLED


def held_by(snapshot: Snapshot, chain: Chain) -> Chain | None:
    """The stopped chain behind which this one waits for the author."""
    other = ahead(snapshot, chain)
    return other if other and other.state is ChainState.STOPPED else None


def queued_behind(snapshot: Snapshot) -> dict[str, list[Chain]]:
    """The queued chains in their order, by the id of the chain that they wait for."""
    found: dict[str, list[Chain]] = {}
    for chain in list(snapshot.find(Chain, state=ChainState.RUNNING)):
        other = ahead(snapshot, chain)
        if other:
            found.setdefault(other.id, []).append(chain)
    return found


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
        _reopen(draft, task)
    for id in chain.failed:
        failed = draft.get(Task, id)
        if failed and failed.state is State.FAILED:
            _reopen(draft, failed)
    return _set_going(draft, _running_again(draft, chain))


def _reopen(draft: Draft, task: Task) -> None:
    last = draft.get(Turn, task.turn)
    kept = last.kept if last and last.kept and last.runtime.is_model else task.kept
    backlog.reopen(draft, task, "its chain was resumed", losses=0, continuations=0, kept=kept, resume=bool(kept))


def _running_again(draft: Draft, chain: Chain) -> Chain:
    for id in chain.interrupted:
        task = draft.get(Task, id)
        if task and task.state is State.CANCELLED:
            _reopen(draft, task)
    return replace(
        chain,
        state=ChainState.RUNNING,
        rounds=max(chain.rounds, chain.round),
        until=chain.until if chain.until and chain.until > draft.now else None,
        after="",
        interrupted=(),
        failed=(),
        cause=None,
        reason="",
        ended=None,
        dismissed=False,
        resumed=chain.resumed if chain.state is ChainState.RUNNING else chain.resumed + 1,
    )


def _set_going(draft: Draft, chain: Chain) -> Chain:
    for step in chain.steps:
        holds.lift(draft, step.role, HoldReason.ABSENT, HoldReason.REJECTED)
    chain = _advance(draft, draft.put(chain))
    if chain.cause is Cause.BUDGET:
        raise CapReached(chain.reason, "Raise that cap, then run the command again.")
    return chain


def stop(draft: Draft, chain: Chain) -> Chain:
    """A step that is running is cancelled too; its work is kept for a resume."""
    if chain.state is not ChainState.RUNNING:
        return chain
    draft.describe(AUTHOR, f"stop chain {chain.id}")
    task = draft.get(Task, chain.task)
    if task and task.state in UNFINISHED:
        backlog.move(draft, task, State.CANCELLED, "its chain was stopped")
    chain = _interrupt(draft, chain, UNFINISHED)
    return _end(draft, chain, Cause.CANCELLED, "You stopped it.")


def stopped_by(snapshot: Snapshot, task: Task) -> Chain | None:
    """The chain that stands still because this task has failed."""
    chain = snapshot.get(Chain, task.chain) if task.state is State.FAILED else None
    return chain if chain and chain.state is ChainState.STOPPED and task.id in (chain.task, *chain.failed) else None


def dismiss_with(draft: Draft, task: Task) -> None:
    """The author who dismisses a failure is not asked again about the chain that it stopped."""
    chain = stopped_by(draft, task)
    if chain:
        draft.put(replace(chain, dismissed=True))


def delegated(snapshot: Snapshot, chain: Chain, states: Sequence[State] = UNFINISHED) -> list[Task]:
    """What the current step, which is done, has passed on."""
    step = snapshot.get(Task, chain.task)
    tasks = delegation.passed_on(snapshot, step) if step and step.state is State.DONE else []
    return [task for task in tasks if task.state in states]


def _interrupt(draft: Draft, chain: Chain, states: Sequence[State]) -> Chain:
    """Cancel the delegated tasks in these states, so that nothing is spent on a chain that has stopped."""
    ids = []
    for task in delegated(draft, chain, states):
        # Not `backlog.move`, which would cancel the task's own delegated work too, the failed task included.
        history = f"{task.state} → {State.CANCELLED}: its chain stopped"
        backlog.save(draft, task, history, state=State.CANCELLED, reason="", until=None, urgent=False, column="")
        ids.append(task.id)
    return replace(chain, interrupted=(*chain.interrupted, *ids))


def _end(draft: Draft, chain: Chain, cause: Cause, reason: str) -> Chain:
    state = ChainState.FINISHED if cause in (Cause.ROUNDS, Cause.FULFILLED) else ChainState.STOPPED
    task = draft.get(Task, chain.task)
    reason = one_line(reason, 600)
    if task and task.state is State.OPEN:
        backlog.move(draft, task, State.CANCELLED, f"its chain stopped: {reason}")
    draft.describe(DISPATCHER, f"chain {chain.id} {state}: {reason}")
    return draft.put(replace(chain, state=state, cause=cause, reason=reason, ended=draft.now))


def _advance(draft: Draft, chain: Chain) -> Chain:
    if chain.after:
        if ahead(draft, chain):
            return chain
        chain = replace(chain, after="")
    task = draft.get(Task, chain.task)
    follows = ""
    if task and task.state is State.DONE:
        family = [task, *delegation.passed_on(draft, task)]
        failures = delegation.failures(family)
        if failures:
            return _end_after_failure(draft, chain, failures)
        unfinished = [each for each in family if each.state in UNFINISHED]
        if unfinished:
            return _wait_for(draft, chain, unfinished)
        chain = _after_step(draft, replace(chain, change=task.change or chain.change), family)
        if len(family) > 1:  # the chain's last report is then not the step's, which the next role needs too
            follows = task.id
        task = None
    if chain.state is not ChainState.RUNNING or (task and task.state is State.IN_PROGRESS):
        return chain
    obstacle = _obstacle(draft, chain, task)
    if obstacle:
        return _end(draft, chain, *obstacle)
    return chain if task else draft.put(replace(chain, task=file_step(draft, chain, follows).id))


def _end_after_failure(draft: Draft, chain: Chain, failures: Sequence[Task]) -> Chain:
    task = failures[0]
    reason = f"Task {task.id} of {task.role}, which the step of {chain.role} passed on, failed: {task.reason}"
    chain = replace(_interrupt(draft, chain, [State.OPEN]), failed=tuple(each.id for each in failures))
    return _end(draft, chain, _failure_cause(draft, task), reason)


def _failure_cause(snapshot: Snapshot, task: Task) -> Cause:
    last = snapshot.get(Turn, task.turn)
    return Cause.REFUSED if last and last.refusals else Cause.FAILED


def _wait_for(draft: Draft, chain: Chain, tasks: Sequence[Task]) -> Chain:
    """Delegated tasks are held to the chain's limits as its steps are."""
    for task in tasks:
        obstacle = None if task.state is State.IN_PROGRESS else _obstacle(draft, chain, task)
        if obstacle:
            return _end(draft, _interrupt(draft, chain, [State.OPEN]), *obstacle)
    return chain


def _rejection(snapshot: Snapshot, role: str) -> holds.Hold | None:
    rejections = snapshot.find(holds.Hold, state=HoldReason.REJECTED, role=fold(role))
    return next((hold for hold in rejections if not hold.fallback), None)


def _obstacle(snapshot: Snapshot, chain: Chain, task: Task | None) -> tuple[Cause, str] | None:
    """What keeps the current step from starting, and will not pass by waiting."""
    if task and task.state is State.CANCELLED:
        return Cause.CANCELLED, f"The step of {task.role}, task {task.id}, was cancelled."
    if task and task.state is State.FAILED:
        return _failure_cause(snapshot, task), f"The step of {task.role}, task {task.id}, failed: {task.reason}"
    if chain.until and snapshot.now >= chain.until:
        return Cause.TIME, "Its time (--until) is up."
    name = task.role if task and task.role else chain.role
    if not snapshot.team.name(name):
        return Cause.FAILED, str(snapshot.team.unknown(name))
    hold = _rejection(snapshot, name)
    if hold:
        return Cause.FAILED, f"{name} is stopped: {hold.body}"
    role = snapshot.team.find(name)
    daily = budget.shared(snapshot, role) if role and role.runtime.is_model else []
    reached = budget.first_reached([allowance(snapshot, chain), *daily])
    return (Cause.BUDGET, reached) if reached else None


def _returns_to(chain: Chain, turn: Turn) -> int | None:
    """The step that the work goes back to after this turn, if any."""
    named = chain.earlier_step(turn.next, even_if_next=turn.sends_back)
    if turn.sends_back and named is None:
        return chain.writing_step
    if turn.revised and named is None:
        return chain.first_reviewer
    return named


def _after_step(draft: Draft, chain: Chain, family: Sequence[Task]) -> Chain:
    """`family` is the step's task, and then all that it passed on."""
    task = family[0]
    turns = [turn for each in family for turn in draft.find(Turn, key=f"task:{each.id}")]
    changed = chain.changed or any(turn.changed for turn in turns)
    # A task that was marked as done by hand has no turn, and so no verdict.
    by_hand = Turn(id="", role=task.role, task=task.id, state=Result.DONE, runtime=Runtime.ATTACHED)
    last = next(draft.find(Turn, key=f"task:{task.id}", newest=True, limit=1), by_hand)
    back = _returns_to(chain, last)
    accepted = back is None and (last.accepts if chain.is_review else chain.accepted)
    step = (chain.step + 1) % len(chain.steps) if back is None else back
    if step > chain.step:
        moved = replace(chain, step=step, task="", changed=changed, accepted=accepted)
    else:
        moved = replace(chain, step=step, task="", round=chain.round + 1, changed=False, accepted=False)
    ending = _ending(replace(chain, changed=changed, accepted=accepted), moved, last)
    return _end(draft, moved, *ending) if ending else moved


def _ending(chain: Chain, moved: Chain, last: Turn) -> tuple[Cause, str] | None:
    """Why the chain ends after the turn `last`, instead of going on as `moved`."""
    is_round_over = moved.round > chain.round
    is_sent_back = _returns_to(chain, last) is not None
    if last.end_chain:
        return Cause.FULFILLED, f"{last.role} ended it: {last.summary}"
    if is_round_over and chain.accepted:
        return Cause.FULFILLED, f"The work was accepted in round {chain.round}. {last.role}: {last.summary}"
    if is_round_over and chain.round >= chain.rounds:
        if last.revised:
            return Cause.SENT_BACK, f"{last.role} changed the work that {moved.role} had accepted; no rounds are left."
        if is_sent_back:
            return Cause.SENT_BACK, f"{last.role} sent the work back to {moved.role}; no rounds are left."
        return (
            Cause.ROUNDS,
            f"All its {chain.rounds} rounds are done." if chain.rounds > 1 else "Its one round is done.",
        )
    if last.next == AUTHOR:
        return Cause.HANDED_OVER, f"{last.role} handed the keyboard to you: {last.summary}"
    if chain.step in chain.reviews and last.runtime.is_model and not (last.accepts or is_sent_back):
        return Cause.HANDED_OVER, f"{last.role} neither accepted the work nor sent it back: {last.summary}"
    if is_round_over and not chain.changed:
        return Cause.UNCHANGED, f"Round {chain.round} changed nothing."
    return None


def file_step(draft: Draft, chain: Chain, follows: str) -> Task:
    step = chain.steps[chain.step]
    body = [
        f"Mandate:\n\n{chain.body}",
        f"Your step: {step.order}" if step.order else "",
        f"This is {chain.place} in the chain {chain.route}.",
    ]
    title = one_line(chain.body.partition("\n")[0], 80)
    if step.order:
        title += f" — {one_line(step.order, 60)}"
    if chain.round > 1:
        title += f" (round {chain.round})"
    task = Task(id=new_id(), title=title, role=step.role, body="\n\n".join(filter(None, body)), urgent=True)
    draft.describe(DISPATCHER, f"chain {chain.id}: {chain.place} goes to {step.role}")
    task = replace(task, project=chain.project, change=chain.change)
    return backlog.add(draft, replace(task, chain=chain.id, expect=step.expect, follows=follows))


def apply_rules(draft: Draft) -> None:
    for chain in list(draft.find(Chain, state=ChainState.STOPPED, newest=True, limit=_WATCHED)):
        tasks = filter(None, (draft.get(Task, id) for id in (chain.task, *chain.failed)))
        # A task that was only woken is urgent. Any other was opened by a retry, or by an edit of its file.
        retried = next((task for task in tasks if task.state is State.OPEN and not task.urgent), None)
        if retried:
            draft.describe(DISPATCHER, f"chain {chain.id} goes on: task {retried.id} was opened again")
            backlog.save(draft, retried, urgent=True)
            draft.put(_running_again(draft, chain))
    for chain in list(draft.find(Chain, state=ChainState.RUNNING)):
        with alone(draft, chain):
            _advance(draft, chain)
