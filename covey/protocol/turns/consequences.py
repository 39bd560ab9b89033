"""What the end of a turn does to the backlog, its task, its role and the keyboard."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from covey.errors import BadInput
from covey.protocol.alerts import notice
from covey.protocol.formats.text import one_line
from covey.protocol.inbox import intake
from covey.protocol.layout import AUTHOR, DISPATCHER
from covey.protocol.projects import handing
from covey.protocol.snapshot import Draft
from covey.protocol.tasks import backlog, chain_queue, event_waits
from covey.protocol.tasks.task import APPROVAL, State, Task
from covey.protocol.team import holds, memory, repeated_failures
from covey.protocol.team.holds import HoldReason
from covey.protocol.turns import keyboard
from covey.protocol.turns.outcome import ACCEPTED, LANDING, MAX_CONTINUATIONS, MAX_LOSSES, Effects, TurnOutcome
from covey.protocol.turns.turn import Result, Turn
from covey.translation import stored


def apply_effects(draft: Draft, turn: Turn, task: Task, effects: Effects) -> None:
    for text in effects.memories:
        memory.remember(draft, turn.role, text)
    for child in effects.tasks:
        with _reported(draft, turn, child.title):
            origin = {"owner": turn.role, "parent": task.id, "depth": task.depth + 1}
            backlog.add(draft, replace(child, approval=child.approval or task.approval, **origin))
    for order in effects.chains:
        with _reported(draft, turn, order.mandate):
            chain_queue.add(draft, order, task.id)
    for text in effects.entries:
        with _reported(draft, turn, text):
            intake.say(draft, text, by=turn.role)


@contextmanager
def _reported(draft: Draft, turn: Turn, text: str) -> Iterator[None]:
    try:
        yield
    except BadInput as error:  # the team changed during the turn
        notice.raise_(draft, f"“{one_line(text)}”, from turn {turn.id} of {turn.role}, could not be filed. {error}")


def move_task(draft: Draft, turn: Turn, task: Task, outcome: TurnOutcome, seen: tuple[str, ...]) -> None:
    result = outcome.result
    why = turn.summary
    role = draft.team.find(turn.role)
    events = [event.id for event in event_waits.unseen(draft, task) if event.id in seen]
    task = replace(task, seen=(*task.seen, *events), losses=task.losses + 1 if result is Result.LOST else 0)
    if outcome.work or (result in ACCEPTED and not outcome.resume):
        task = replace(task, kept="", resume=False)  # it has landed or is shelved; the ref has only git-ignored files
    elif outcome.kept and (outcome.resume or result is Result.FAILED or not task.resume):
        # A run that was only interrupted does not get here, so the next starts from the same kept work as it did.
        task = replace(task, kept=outcome.kept, resume=outcome.resume)
    if result is Result.CONTINUED:
        task = backlog.note(
            draft, replace(task, continuations=task.continuations + 1), turn.role, f"Hand-over: {outcome.summary}"
        )
    if result is Result.DONE:
        task = backlog.move(draft, task, State.DONE, why, column=outcome.effects.column)
        event_waits.pass_on_unseen(draft, task)  # a command never asked for them
    elif result is Result.BLOCKED:
        task = backlog.note(
            draft, task, turn.role, stored("Waiting for {wait}.", wait=outcome.wait) + f" {outcome.summary}"
        )
        fields = {"wait": outcome.wait, "until": outcome.until, "continuations": 0, "column": outcome.effects.column}
        event_waits.wake_if_answered(draft, backlog.move(draft, task, State.BLOCKED, outcome.summary, **fields))
    elif result is Result.PROPOSED:
        task = replace(task, approval=task.approval or bool(outcome.work))
        backlog.move(draft, task, State.BLOCKED, why, wait=APPROVAL, column=outcome.effects.column)
    elif result is Result.FAILED:
        backlog.move(draft, task, State.FAILED, f"{why} {outcome.findings}")
    elif task.losses >= MAX_LOSSES:
        backlog.move(draft, task, State.FAILED, f"Its runner was lost {MAX_LOSSES} times in a row.")
    elif result is Result.CONTINUED and role and role.subagent.stops_at_max_turns:
        why = f"Unfinished after the {role.max_turns} steps that `maxTurns` allows. A retry goes on from its work."
        backlog.move(draft, task, State.FAILED, why)
    elif task.continuations > MAX_CONTINUATIONS:
        backlog.move(
            draft, task, State.FAILED, f"Unfinished after {MAX_CONTINUATIONS} continuations. Cut it into smaller tasks."
        )
    elif turn.outside and result is not Result.CONTINUED:
        used = (
            f"Turn {turn.id} used {', '.join(turn.outside)} and did not land ({why}). Check what it did before a retry."
        )
        backlog.move(draft, task, State.BLOCKED, used, wait=AUTHOR)
    elif outcome.needs_author:
        backlog.move(draft, task, State.BLOCKED, why, wait=AUTHOR)
    else:
        backlog.reopen(draft, task, f"{result}: {why}")


def hold_role(draft: Draft, turn: Turn, outcome: TurnOutcome) -> None:
    role = draft.team.find(turn.role)
    fallback = bool(role and role.fallback and (turn.runtime, turn.model) != (role.runtime, role.model))
    why = {
        Result.LIMITED: HoldReason.LIMITED,
        Result.REJECTED: HoldReason.REJECTED,
        Result.ABSENT: HoldReason.ABSENT,
    }.get(outcome.result)
    if why:
        holds.impose(draft, turn.role, why, outcome.summary, outcome.until, fallback)
    elif outcome.result in ACCEPTED:
        holds.lift(draft, turn.role, HoldReason.LIMITED, fallback=fallback)
    repeated_failures.stop_if_repeated(draft, turn, fallback=fallback)


def pass_keyboard(draft: Draft, turn: Turn) -> None:
    """A line edited by hand stays. Otherwise the role's `next` gets the keyboard, unless roles go in circles."""
    holder = turn.role if turn.change else keyboard.holder(draft, turn.lane)
    if holder == turn.role:
        holder = turn.next if turn.state in LANDING and turn.next else DISPATCHER
    if turn.chain and holder == turn.next != AUTHOR:
        holder = DISPATCHER  # the chain decides
    elif holder == turn.next and turn.idle.count(turn.role) > 1:
        notice.raise_(draft, f"Stopped {' → '.join(turn.idle)}: they hand over without progress, changing nothing.")
        holder = DISPATCHER
    if turn.change and holder != DISPATCHER and not turn.chain:
        handing.hand_on(draft, turn)
    keyboard.hand(draft, turn.lane, holder)
