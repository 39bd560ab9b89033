"""The author's answers to a role's question, and decisions on work that awaits approval."""

from collections.abc import Sequence
from typing import Protocol

from msgspec.structs import replace

from covey.errors import BadInput
from covey.protocol.formats.state_words import state_later
from covey.protocol.formats.text import fold
from covey.protocol.layout import AUTHOR, CHECKS, DISPATCHER, INBOX
from covey.protocol.projects import handing
from covey.protocol.reviews import deciding, verdicts
from covey.protocol.snapshot import Draft, Edit, Snapshot
from covey.protocol.tasks import backlog, event_waits
from covey.protocol.tasks.passage_comments import PassageComment, own_words, with_passages
from covey.protocol.tasks.task import APPROVAL, State, Task
from covey.protocol.tickets import outbox
from covey.protocol.turns import applying, keyboard, shelf
from covey.protocol.turns.turn import Result, Turn, WorkDecision
from covey.protocol.words import statement
from covey.translation import later

_YES = frozenset({"approve", "approved", "yes", "ok", "tak", "zatwierdzam", "akceptuje", "ja", "freigegeben"})


class TakeIn(Protocol):
    """`intake.take_in`, for approved work that adds entries. It is passed in, because an entry can approve work too."""

    def __call__(self, draft: Draft, *, by: str) -> None: ...


def awaits_approval(task: Task) -> bool:
    return task.state is State.BLOCKED and task.wait == APPROVAL


def is_released(snapshot: Snapshot, task: Task) -> bool:
    """Whether its turn was taken back, and it waits for the author to say how it goes on."""
    turn = snapshot.get(Turn, task.turn) if task.state is State.BLOCKED and task.wait == AUTHOR else None
    return turn is not None and turn.state is Result.STOPPED


def approves(task: Task, text: str) -> bool:
    """Whether the text is a plain yes to work that awaits approval."""
    return awaits_approval(task) and fold(text).strip(" .!\n") in _YES


def question_of(snapshot: Snapshot, task: Task) -> str:
    """What the task's role has asked the author and still waits to hear, or nothing."""
    turn = snapshot.get(Turn, task.turn) if task.state is State.BLOCKED and task.wait == AUTHOR else None
    return (turn.question or task.reason) if turn and turn.state is Result.BLOCKED else ""


def answer(
    draft: Draft,
    task: Task,
    text: str,
    *,
    receipt: str = "",
    guessed: bool = False,
    passages: Sequence[PassageComment] = (),
) -> Task:
    """Note the author's words and wake the task. Work that awaits approval goes back to its role.

    `receipt` is that of the entry or message which brought the words, and `guessed` says that they named no task.
    """
    words = own_words(text, passages)
    text = with_passages(text, passages)
    if not text.strip():
        raise BadInput(later("The answer is empty."))
    if deciding.ends_review(draft, task, text):
        return backlog.lookup(draft, task.id)
    said = f"Not approved: {text}" if awaits_approval(task) else text
    question = question_of(draft, task)
    task = backlog.note(draft, task, AUTHOR, said)
    statement.keep_on_task(draft, task, backlog.clean(words), receipt=receipt, question=question, guessed=guessed)
    draft.describe(AUTHOR, f"answer {task.id}: {said}")
    if awaits_approval(task):
        _decide(draft, task, WorkDecision.SENT_BACK, text)
        return _send_back(draft, task, "the author did not approve")
    return backlog.reopen(draft, task, "the author answered") if task.state is State.BLOCKED else task


def _decide(draft: Draft, task: Task, decision: WorkDecision | None, comment: str = "") -> None:
    turn = draft.get(Turn, task.turn)
    if turn:
        draft.put(replace(turn, decision=decision, comment=backlog.clean(comment) or turn.comment))


def ask_again(draft: Draft, task: Task) -> None:
    """Approved work that could not land awaits approval as before."""
    shelf.forget_approval(draft, task.id)
    if awaits_approval(task):
        _decide(draft, task, None)


def _return_approved(draft: Draft, task: Task, said: str, why: str) -> Task:
    _decide(draft, task, WorkDecision.OUTDATED)
    return _send_back(draft, backlog.note(draft, task, DISPATCHER, said), why)


def still_needs_approval(snapshot: Snapshot, task: Task) -> bool:
    """Work that was once put up for approval never lands without it."""
    return task.approval or bool(shelf.load(snapshot, task.id)) or outbox.holds_reply(snapshot, task)


def without_proposed_undo(draft: Draft, task: Task) -> Task:
    """An undo that did not land is nobody's work to go on from. The lead can propose another."""
    turn = draft.get(Turn, task.turn)
    if turn is None or not turn.is_undo:
        return task
    shelf.store(draft, task.id, ())
    return replace(task, approval=False)


def refuse_undo(draft: Draft, task: Task, why: str) -> Task:
    draft.describe(DISPATCHER, f"the approved undo of {task.id} cannot land and goes back")
    said = f"Approved, but it cannot be undone now. {why}"
    return _return_approved(draft, task, said, "the approved undo cannot land")


def _send_back(draft: Draft, task: Task, why: str) -> Task:
    task = without_proposed_undo(draft, task)
    shelf.forget_approval(draft, task.id)
    return backlog.reopen(draft, task, why, approval=still_needs_approval(draft, task))


def approve(
    draft: Draft,
    task: Task,
    proposal: str = "",
    *,
    take_in: TakeIn,
    comment: str = "",
    passages: Sequence[PassageComment] = (),
) -> Task:
    """Land the diff that the task's last turn proposed. `proposal` is that turn's id as the author saw it.

    If the branch has moved since the checks ran, the diff is only marked as approved, and they run again first.
    """
    turn = draft.get(Turn, task.turn)
    if not awaits_approval(task) or turn is None:
        raise BadInput(
            later("Task {task} is {state} and awaits no approval.", task=task.id, state=state_later(task.state)),
            "`covey status` shows what does.",
        )
    if proposal and not turn.id.startswith(proposal):
        raise BadInput(
            later("The work of task {task} has changed since.", task=task.id), f"Read `covey log {turn.id}` first."
        )
    said = with_passages(comment, passages)
    _decide(draft, task, WorkDecision.APPROVED, said)
    if not said:
        return _carry_out(draft, task, turn, take_in)
    noted = backlog.note(draft, task, AUTHOR, f"Approved, with a comment: {said}")
    task = _carry_out(draft, noted, turn, take_in)
    statement.keep_on_task(draft, task, backlog.clean(own_words(comment, passages)))
    return task


def _carry_out(draft: Draft, task: Task, turn: Turn, take_in: TakeIn) -> Task:
    role = draft.team.find(turn.role)
    edits = shelf.load(draft, task.id)
    if not (edits or task.approval or (role and role.approval) or outbox.holds_reply(draft, task)):
        outbox.release(draft, task)  # there is no work to land: the role asked for approval before acting
        draft.describe(AUTHOR, f"approve {task.id}: {turn.summary}")
        return backlog.reopen(draft, backlog.note(draft, task, AUTHOR, f"Approved: {turn.summary}"), "approved")
    has_programs = draft.team.config.checks or draft.files(CHECKS)
    is_outdated = edits and has_programs and draft.has_moved_since(turn.base) and not applying.clashes(draft, edits)
    # An undo is always fitted to the latest files, and screened again. A project's commit needs its clone.
    if is_outdated or turn.is_undo or (turn.change and edits):
        shelf.mark_approved(draft, task)
        draft.describe(AUTHOR, f"approve {task.id}: {turn.summary}")
        return backlog.save(draft, task, "approved by the author: it lands once the checks have run again")
    return land_approved(draft, task, turn, edits, take_in=take_in)


def refuse_approved(draft: Draft, task: Task, findings: str) -> Task:
    said = f"Approved, but the checks fail with what has changed meanwhile. Fit your work to that.\n{findings}"
    draft.describe(DISPATCHER, f"the approved work of {task.id} fails the checks and goes back")
    return _return_approved(draft, task, said, "the approved diff no longer passes the checks")


def refuse_unfitting(draft: Draft, task: Task, paths: list[str]) -> Task:
    said = f"Approved, but {', '.join(paths)} changed meanwhile. Fit your work to that."
    draft.describe(AUTHOR, f"approve {task.id}: it no longer fits and goes back")
    return _return_approved(draft, task, said, "the approved diff no longer fits")


def land_approved(draft: Draft, task: Task, turn: Turn, edits: tuple[Edit, ...], *, take_in: TakeIn) -> Task:
    """`edits` are those of the workspace. The caller has committed a project's."""
    role = draft.team.find(turn.role)
    try:
        applying.land(draft, edits)
    except applying.Conflict as conflict:
        return refuse_unfitting(draft, task, conflict.paths)
    draft.set_aside()
    draft.describe(
        role.tag if role else AUTHOR, turn.summary, role=turn.role, turn=turn.id, task=task.id, approved_by=AUTHOR
    )
    shelf.store(draft, task.id, ())
    if any(edit.path == INBOX for edit in edits):
        take_in(draft, by=turn.role)
    blocked = outbox.release(draft, task)
    if blocked:  # its reply is a question, and the answer is still to come
        verdicts.after_landing(draft, turn)
        return event_waits.wake_if_answered(draft, blocked)
    done = {"state": State.DONE, "wait": "", "reason": ""}
    task = backlog.save(draft, task, "blocked → done: approved by the author", **done)
    event_waits.pass_on_unseen(draft, task)
    if turn.next and not turn.chain and turn.change:
        handing.hand_on(draft, turn)
    elif turn.next and not turn.chain and keyboard.holder(draft, turn.lane) == DISPATCHER:
        keyboard.hand(draft, turn.lane, turn.next)
    verdicts.after_landing(draft, turn)
    return task
