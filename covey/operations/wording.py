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
from covey.protocol.formats.state_words import state_word
from covey.protocol.tasks.task import State
from covey.translation import _, restated

if TYPE_CHECKING:
    from covey.protocol.inbox.receipt import Receipt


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
        fate = receipt(entry).removesuffix(".")
        lines.append(_("Entry {entry}{words}: {fate}.").format(entry=entry.id, words=words, fate=fate))
    return "\n".join(lines) or _("The entry is not in the inbox yet.")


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
            return (
                _("Task {id} has your answer: {remark}.").format(id=id, remark=outcome.remark)
                if outcome.remark
                else _("Task {id} has your answer.").format(id=id)
            )
        case AnswerEffect.SENT_BACK:
            return _("Not approved. Task {id} goes back to {role} with your answer.").format(id=id, role=role)
        case AnswerEffect.AWAITS_CHECKS:
            return _(
                "Approved. This machine cannot run the checks of task {id}; a dispatcher that can will land it."
            ).format(id=id)
        case AnswerEffect.OUTDATED:
            return _(
                "The work has not landed: it no longer fits the branch, or fails the checks there. "
                "Task {id} goes back to {role}, and its notes say why."
            ).format(id=id, role=role)
    if outcome.state is State.DONE:
        return _("Approved. The work of task {id} has landed.").format(id=id)
    if outcome.state is State.BLOCKED:
        return _("Approved. Task {id} waits for {wait}.").format(id=id, wait=outcome.wait)
    if outcome.state in (State.OPEN, State.IN_PROGRESS):
        return _("Approved. {role} goes on with task {id}.").format(role=role, id=id)
    return _("Approved, but task {id} is {state} by now.").format(id=id, state=state_word(outcome.state))


def released(outcome: Released, *, on_page: bool = False) -> str:
    if not outcome.holders:
        return _("There was nothing to take back.")
    waits = "Task {id} waits for you: `covey task retry {id}` runs it again."
    if on_page:
        waits = _("Task {id} waits for you.")
    taken = _("Taken back from {holders}.").format(holders=", ".join(outcome.holders))
    return " ".join([taken, *(waits.format(id=id) for id in outcome.tasks)])


def paused(outcome: Paused, *, on_page: bool = False) -> str:
    if outcome.was_paused:
        first = _("{role} was paused already.") if outcome.role else _("The team was paused already.")
    elif on_page:
        first = _("{role} is paused.") if outcome.role else _("The team is paused.")
    else:
        command = f"covey resume {outcome.role}" if outcome.role else "covey resume"
        first = f"{outcome.role or 'The team'} is paused until `{command}`."
    sentences = [first.format(role=outcome.role)]
    sentences += [f"The turn of {role} is stopped." for role in outcome.stopped]
    sentences += [_("The running turn of {role} finishes.").format(role=role) for role in outcome.still_running]
    return " ".join(sentences)


def resumed(outcome: Resumed) -> str:
    if not outcome.was_held and outcome.still_paused:
        return _("The team is not paused. These are paused one by one: {roles}.").format(
            roles=", ".join(outcome.still_paused)
        )
    if not outcome.was_held:
        return (
            _("{role} was not paused or stopped.").format(role=outcome.role)
            if outcome.role
            else _("Nothing was paused or stopped.")
        )
    if outcome.others_stay_paused:
        return _("{role} can go on. The other roles stay paused.").format(role=outcome.role)
    if outcome.still_paused:
        text = _("The team can go on, but for those that you paused one by one: {roles}.")
        return text.format(roles=", ".join(outcome.still_paused))
    who = outcome.role or _("The team")
    return _("{who} can go on.").format(who=who)


def woken(outcome: Woken, *, on_page: bool = False) -> str:
    from covey.protocol.alerts.stall import StallCause

    task = outcome.task
    stall = outcome.stall
    title = restated(task.title)
    if task.state is not State.OPEN:
        text = _("The task “{title}” is {state}, so no other was added.")
        return text.format(title=title, state=_state(task.state))
    goes_next = _("{role} goes next with “{title}”.").format(role=task.role, title=title)
    if stall is None or stall.cause in (StallCause.NEXT, StallCause.NO_DISPATCHER):
        if not on_page:
            return f"{goes_next} A dispatcher or `covey ja` runs it."
        return f"{goes_next} {stall.text}" if stall and stall.cause is StallCause.NO_DISPATCHER else goes_next
    if stall.cause is StallCause.ATTACHED:
        return f"{goes_next} {stall}"
    cannot = _("{role} cannot start “{title}” yet.").format(role=task.role, title=title)
    return f"{cannot} {stall.text if on_page else stall}"


def edited(outcome: Edited, *, on_page: bool = False) -> str:
    task = outcome.task
    if not outcome.has_changed:
        return _("Task {id} was like that already.").format(id=task.id)
    text = _("Task {id} is changed.").format(id=task.id)
    if task.state is not State.IN_PROGRESS:
        return text
    again = "{role} began before this. To start again: `covey release`, then `covey task retry {id}`."
    if on_page:
        again = _("{role} began before this. To start again, release the keyboard and retry the task.")
    return f"{text}\n{again.format(role=task.role, id=task.id)}"


def cancelled(outcome: Cancelled) -> str:
    text = _("Task {task} is {state}.").format(task=outcome.task.id, state=state_word(outcome.task.state))
    return (
        _("{text} What it delegated is cancelled: {delegated}.").format(
            text=text, delegated=", ".join(outcome.delegated)
        )
        if outcome.delegated
        else text
    )


def retried(outcome: Retried) -> str:
    if outcome.lacks_work:
        text = _("Task {task} is open. Its kept work has expired, or is in another clone.").format(task=outcome.task)
    elif outcome.was_open and outcome.resume:
        text = _("Task {task} stays open and resumes from its kept work.").format(task=outcome.task)
    elif outcome.was_open:
        text = _("Task {task} stays open and starts afresh.").format(task=outcome.task)
    elif outcome.resume:
        text = _("Task {task} is open again and resumes from its kept work.").format(task=outcome.task)
    else:
        text = _("Task {task} is open again.").format(task=outcome.task)
    return _("{text} Chain {chain} goes on with it.").format(text=text, chain=outcome.chain) if outcome.chain else text


def moved(outcome: Moved) -> str:
    return _("Task {task} is {state} and stands in {column}.").format(
        task=outcome.task.id, state=_state(outcome.task.state), column=outcome.column
    )


def _state(state: State) -> str:
    return state_word(state).replace("_", " ")
