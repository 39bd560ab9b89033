"""What the author says to the team: entries, events, answers, approvals and pauses."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from covey.engine.workspace import Filed, Workspace
from covey.errors import BadInput
from covey.operations import attaching, replies
from covey.operations.outcomes import (
    Answered,
    AnswerEffect,
    EventStored,
    Paused,
    Released,
    Resumed,
)
from covey.protocol.formats.state_words import state_later
from covey.protocol.formats.text import fold, new_id
from covey.protocol.inbox import intake, offers, pastes
from covey.protocol.inbox.receipt import Receipt, ReceiptState
from covey.protocol.layout import AUTHOR, DISPATCHER
from covey.protocol.offline_queue import NewEntry, NewEvent
from covey.protocol.reviews import deciding
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import answers, backlog, entry_attachments, event_waits
from covey.protocol.tasks.event import Effect, Event, event_id
from covey.protocol.tasks.passage_comments import PassageComment
from covey.protocol.tasks.task import State, Task
from covey.protocol.team import holds
from covey.protocol.team.holds import EVERYONE, HoldReason
from covey.protocol.turns import closing, keyboard, shelf
from covey.protocol.turns.outcome import TurnOutcome
from covey.protocol.turns.turn import Result, Turn, open_turns
from covey.translation import later, stored


def tell(workspace: Workspace, text: str, *, attach: Sequence[Path] = ()) -> list[Receipt]:
    """Add an inbox entry. Returns who got what, or nothing while it waits in this clone for the remote."""
    workspace.actor.must_be_author_to_answer()  # an entry that names a task answers it
    workspace.catch_up()
    workspace.refuse_secrets_and_names(text, "the entry")
    entry = NewEntry(new_id(), text, attaching.read(workspace, attach))
    workspace.file([entry])
    with workspace.read() as snapshot:
        return entry_attachments.receipts_with(snapshot, entry.id)


def say(workspace: Workspace, text: str, *, attach: Sequence[Path] = ()) -> Receipt | None:
    """`tell`, for an entry with one addressee."""
    return next(iter(tell(workspace, text, attach=attach)), None)


def fates(workspace: Workspace, limit: int = 50) -> list[Receipt]:
    """Those of the latest entries and of all that are still undelivered, the oldest first."""
    with workspace.look() as snapshot:
        found = [*snapshot.find(Receipt, newest=True, limit=limit)]
        found += snapshot.find(Receipt, state=(ReceiptState.WAITING, ReceiptState.TRIAGE, ReceiptState.FLAGGED))
    return sorted({entry.id: entry for entry in found}.values(), key=lambda entry: entry.seq)


def event(workspace: Workspace, key: str, text: str = "", *, delivery: str = "", role: str = "") -> EventStored:
    """Store an outside event. With `role` it opens a task for that role, if none is about the key."""
    workspace.actor.must_be_author("event")
    workspace.catch_up()
    new = Event(
        id=event_id("shell", delivery or new_id(16)), key=event_waits.valid_key(key), body=text, effect=Effect.FOLLOW
    )
    if role:
        with workspace.read() as snapshot:
            name = snapshot.team.role(role).name
        new = replace(new, role=name, title=text.strip().partition("\n")[0], effect=Effect.OPEN)
    filed = receive(workspace, [new])
    with workspace.read() as snapshot:
        about = snapshot.find(Task, key=f"about:{new.key}", state=(State.OPEN, State.IN_PROGRESS))
        return EventStored(is_new=all(filed.new), tasks=[task.id for task in about], is_queued=filed.queued)


def receive(workspace: Workspace, events: Sequence[Event]) -> Filed:
    """Commit outside events in one commit, with secrets and forbidden names masked."""
    return workspace.file([NewEvent(each) for each in events])


def answer(
    workspace: Workspace,
    id: str,
    text: str,
    *,
    turn: str = "",
    may_approve: bool = True,
    passages: Sequence[PassageComment] = (),
) -> Answered:
    """Answer a blocked task. With `may_approve`, a plain yes approves work that awaits approval.

    No text means the entry that was last offered as the answer.
    With `turn`, the answer is refused unless that turn, which the author read, is still the task's latest.
    """
    workspace.actor.must_be_author_to_answer()
    text, passages = _screened(workspace, id, text, passages)

    def change(draft: Draft) -> Answered:
        task = backlog.lookup(draft, id)
        if turn and task.turn != turn:
            raise BadInput(later("Task {task} has moved on since.", task=task.id), later("Read its latest turn first."))
        if task.state is not State.BLOCKED:
            raise BadInput(
                later("Task {task} is {state} and waits for no answer.", task=task.id, state=state_later(task.state)),
                "`covey say` reaches its role.",
            )
        if pastes.is_question(draft, task.id):
            choice, delivered = pastes.answer(draft, task, text, intake.take_in)
            outcome = _answered(AnswerEffect.ANSWERED, task)
            return outcome._replace(remark=pastes.outcome(task, choice, delivered))
        offered = None if text.strip() or passages else offers.latest(draft, task)
        if offered:
            outcome = _answered(AnswerEffect.ANSWERED, offers.accept(draft, task, offered))
            return outcome._replace(remark=offers.taken(offered))
        if may_approve and not passages and answers.approves(task, text):
            return _after_approval(draft, answers.approve(draft, task, take_in=intake.take_in))
        effect = AnswerEffect.SENT_BACK if answers.awaits_approval(task) else AnswerEffect.ANSWERED
        remark = deciding.effect_of(draft, task, text)
        return _answered(effect, answers.answer(draft, task, text, passages=passages))._replace(remark=remark)

    return _rechecked(workspace, workspace.write(change))


def approve(workspace: Workspace, id: str, *, comment: str = "", passages: Sequence[PassageComment] = ()) -> Answered:
    """Land shelved work. `id` is a task's, or a turn's: then only the work that this turn proposed can land.

    A `comment` is noted on the task, and the team reads it like the author's other words.
    """
    workspace.actor.must_be_author_to_answer()
    if comment.strip() or passages:
        with workspace.look() as snapshot:
            its_task, _turn = _to_approve(snapshot, id)
        comment, passages = _screened(workspace, its_task.id, comment, passages)

    def change(draft: Draft) -> Answered:
        task, turn = _to_approve(draft, id)
        task = answers.approve(draft, task, turn, take_in=intake.take_in, comment=comment, passages=passages)
        return _after_approval(draft, task)

    return _rechecked(workspace, workspace.write(change))


def _screened(
    workspace: Workspace, task: str, text: str, passages: Sequence[PassageComment]
) -> tuple[str, list[PassageComment]]:
    def screened(words: str) -> str:
        workspace.refuse_secrets_and_names(words, "the answer")
        return replies.without_customer(workspace, task, words)

    return screened(text), [replace(each, text=screened(each.text)) for each in passages]


def _to_approve(snapshot: Snapshot, id: str) -> tuple[Task, str]:
    """The task, and the turn's whole id if `id` names a turn."""
    names_no_task = bool(id) and not snapshot.starting(Task, fold(id))
    turns = snapshot.starting(Turn, fold(id)) if names_no_task else []
    if turns:
        return backlog.lookup(snapshot, turns[0].task), turns[0].id
    return backlog.lookup(snapshot, id), ""


def _answered(effect: AnswerEffect, task: Task) -> Answered:
    return Answered(effect, task=task.id, role=task.role, state=task.state, wait=task.wait)


def _after_approval(snapshot: Snapshot, task: Task) -> Answered:
    if answers.awaits_approval(task):
        return _answered(AnswerEffect.AWAITS_CHECKS, task)
    turn = snapshot.get(Turn, task.turn)
    has_gone_back = task.state is State.OPEN if turn and turn.is_undo else bool(shelf.load(snapshot, task.id))
    return _answered(AnswerEffect.OUTDATED if has_gone_back else AnswerEffect.APPROVED, task)


def _rechecked(workspace: Workspace, outcome: Answered) -> Answered:
    """Run the checks again if the work was approved on a branch that has moved, and land it if they pass."""
    if outcome.effect is not AnswerEffect.AWAITS_CHECKS:
        return outcome
    from covey.engine.turns import approvals

    task = approvals.recheck(workspace, outcome.task, say=workspace.warn)
    with workspace.read() as snapshot:
        return _after_approval(snapshot, task)


def _turns_of(snapshot: Snapshot, role: str) -> list[Turn]:
    return [turn for turn in open_turns(snapshot).values() if role in (EVERYONE, turn.role)]


def _take_back(draft: Draft, role: str, outcome: TurnOutcome) -> list[Turn]:
    return [closing.close(draft, turn, outcome) for turn in _turns_of(draft, role)]


def release(workspace: Workspace, role: str = "") -> Released:
    """Take back the running turns and free the keyboards, or only those of one holder."""
    workspace.actor.must_be_author("release")

    def change(draft: Draft) -> Released:
        name = draft.team.name(role) or fold(role)
        if name not in (EVERYONE, AUTHOR, *keyboard.holders(draft).values()):
            name = draft.team.role(role).name
        draft.describe(AUTHOR, f"release {name or 'the keyboard'}")
        outcome = TurnOutcome(result=Result.STOPPED, summary=stored("Released by the author."), needs_author=True)
        turns = _take_back(draft, name, outcome)
        holders = [turn.role for turn in turns]
        for lane, holder in keyboard.holders(draft).items():
            if holder != DISPATCHER and name in (EVERYONE, holder):
                keyboard.hand(draft, lane, DISPATCHER)
                holders.append(holder)
        tasks = (draft.get(Task, turn.task) for turn in turns)
        return Released(holders, [task.id for task in tasks if task and task.state is State.BLOCKED])

    return workspace.write(change)


def pause(workspace: Workspace, role: str = "", *, now: bool = False) -> Paused:
    """No new turn starts. With `now`, the running ones are taken back too."""
    workspace.actor.must_be_author("pause")

    def change(draft: Draft) -> Paused:
        name = draft.team.role(role).name if role else EVERYONE
        draft.describe(AUTHOR, f"pause {name or 'the team'}")
        own = (hold for hold in holds.active(draft) if hold.role == name and not hold.with_team)
        was_paused = any(hold.why is HoldReason.PAUSED for hold in own)
        if not was_paused:
            if name == EVERYONE:
                holds.lift_team_pause(draft)  # what was left of an earlier one
            holds.impose(draft, name, HoldReason.PAUSED, "")
        running = [turn.role for turn in _turns_of(draft, name)]
        if not now:
            return Paused(name, was_paused, stopped=[], still_running=running)
        _take_back(draft, name, TurnOutcome(result=Result.STOPPED, summary="Paused by the author."))
        return Paused(name, was_paused, stopped=running, still_running=[])

    return workspace.write(change)


def resume(workspace: Workspace, role: str = "", *, only_team_pause: bool = False) -> Resumed:
    """Lift the holds of one role, or of all. The end of the team's pause leaves a role's own pause."""
    workspace.actor.must_be_author("resume")

    def change(draft: Draft) -> Resumed:
        name = draft.team.role(role).name if role else EVERYONE
        draft.describe(AUTHOR, f"resume {name or 'the team'}")
        return _resume_role(draft, name) if name else _resume_team(draft, only_team_pause)

    return workspace.write(change)


def _resume_role(draft: Draft, name: str) -> Resumed:
    holds.split_team_pause(draft)
    was_held = any(fold(hold.role) == fold(name) for hold in holds.active(draft))
    holds.lift(draft, name)
    return Resumed(name, was_held, others_stay_paused=any(hold.with_team for hold in holds.active(draft)))


def _resume_team(draft: Draft, only_its_pause: bool) -> Resumed:
    before = holds.active(draft)
    was_paused = bool(holds.lift_team_pause(draft))
    if not only_its_pause:
        holds.lift(draft, None, *(why for why in HoldReason if not (was_paused and why is HoldReason.PAUSED)))
    left = holds.active(draft)
    still_paused = tuple(hold.role for hold in left if hold.why is HoldReason.PAUSED)
    return Resumed(EVERYONE, left != before, others_stay_paused=False, still_paused=still_paused)
