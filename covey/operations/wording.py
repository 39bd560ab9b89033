"""The sentences for the outcomes of the author's operations, so that every door says the same."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from covey.operations.outcomes import (
    Answered,
    AnswerEffect,
    Cancelled,
    Edited,
    EventStored,
    Moved,
    Paused,
    Released,
    Resumed,
    Retried,
    Woken,
)
from covey.protocol.tasks.task import State

if TYPE_CHECKING:
    from covey.protocol.inbox.receipt import Receipt

NOT_IN_THE_INBOX_YET = "The entry is not in the inbox yet."


def receipt(entry: "Receipt") -> str:
    """What became of an entry, as part of a sentence."""
    from covey.protocol.inbox.receipt import fate

    return fate(entry)


def told(receipts: "Sequence[Receipt]") -> str:
    """Who got what, a line for each. An entry has no receipt while it waits in this clone."""
    from covey.protocol.formats.text import one_line

    lines = []
    for entry in receipts:
        words = f" (“{one_line(entry.body, 40)}”)" if len(receipts) > 1 else ""
        lines.append(f"Entry {entry.id}{words}: {receipt(entry).removesuffix('.')}.")
    return "\n".join(lines) or NOT_IN_THE_INBOX_YET


def event_stored(outcome: EventStored) -> str:
    if not outcome.is_new:
        return "That delivery is stored already."
    if outcome.is_queued:
        return "The event has not reached the team yet."
    if outcome.tasks:
        return f"The event is stored. It goes to task {', '.join(outcome.tasks)}."
    return "The event is stored. No task waits for it yet."


def answered(outcome: Answered) -> str:
    id = outcome.task
    role = outcome.role
    match outcome.effect:
        case AnswerEffect.ANSWERED:
            return f"Task {id} has your answer: {outcome.remark}." if outcome.remark else f"Task {id} has your answer."
        case AnswerEffect.SENT_BACK:
            return f"Not approved. Task {id} goes back to {role} with your answer."
        case AnswerEffect.AWAITS_CHECKS:
            return f"Approved. This machine cannot run the checks of task {id}; a dispatcher that can will land it."
        case AnswerEffect.OUTDATED:
            return (
                f"The work has not landed: it no longer fits the branch, or fails the checks there. "
                f"Task {id} goes back to {role}, and `covey task show {id}` says why."
            )
    if outcome.state is State.DONE:
        return f"Approved. The work of task {id} has landed."
    if outcome.state is State.BLOCKED:
        return f"Approved. Task {id} waits for {outcome.wait}."
    if outcome.state in (State.OPEN, State.IN_PROGRESS):
        return f"Approved. {role} goes on with task {id}."
    return f"Approved, but task {id} is {outcome.state} by now."


def released(outcome: Released) -> str:
    if not outcome.holders:
        return "There was nothing to take back."
    waiting = [f"Task {id} waits for you: `covey task retry {id}` runs it again." for id in outcome.tasks]
    return " ".join([f"Taken back from {', '.join(outcome.holders)}.", *waiting])


def paused(outcome: Paused) -> str:
    who = outcome.role or "The team"
    sentences = [f"{who} was paused already." if outcome.was_paused else f"{who} is paused until `covey resume`."]
    sentences += [f"The turn of {role} is stopped." for role in outcome.stopped]
    sentences += [f"The running turn of {role} finishes." for role in outcome.still_running]
    return " ".join(sentences)


def resumed(outcome: Resumed) -> str:
    if not outcome.was_held:
        return f"{outcome.role} was not paused or stopped." if outcome.role else "Nothing was paused or stopped."
    if outcome.others_stay_paused:
        return f"{outcome.role} can go on. The other roles stay paused."
    return f"{outcome.role or 'The team'} can go on."


def woken(outcome: Woken) -> str:
    from covey.protocol.alerts.stalls import StallCause

    task = outcome.task
    stall = outcome.stall
    if task.state is not State.OPEN:
        return f"The task “{task.title}” is {_state(task.state)}, so no other was added."
    if stall is None or stall.cause in (StallCause.NEXT, StallCause.NO_DISPATCHER):
        return f"{task.role} goes next with “{task.title}”. A dispatcher or `covey ja` runs it."
    if stall.cause is StallCause.ATTACHED:
        return f"{task.role} goes next with “{task.title}”. {stall}"
    return f"{task.role} cannot start “{task.title}” yet. {stall}"


def edited(outcome: Edited) -> str:
    task = outcome.task
    if not outcome.has_changed:
        return f"Task {task.id} was like that already."
    if task.state is State.IN_PROGRESS:
        return (
            f"Task {task.id} is changed.\n"
            f"{task.role} began before this. To start again: `covey release`, then `covey task retry {task.id}`."
        )
    return f"Task {task.id} is changed."


def cancelled(outcome: Cancelled) -> str:
    text = f"Task {outcome.task.id} is {outcome.task.state}."
    return f"{text} What it delegated is cancelled: {', '.join(outcome.delegated)}." if outcome.delegated else text


def retried(outcome: Retried) -> str:
    text = f"Task {outcome.task} stays open" if outcome.was_open else f"Task {outcome.task} is open again"
    if outcome.resume:
        text += " and resumes from its kept work"
    elif outcome.was_open:
        text += " and starts afresh"
    return f"{text}. Chain {outcome.chain} goes on with it." if outcome.chain else f"{text}."


def moved(outcome: Moved) -> str:
    return f"Task {outcome.task.id} is {_state(outcome.task.state)} and stands in {outcome.column}."


def _state(state: State) -> str:
    return state.replace("_", " ")
