"""The two steps of the cheap model: triage decides what a person's message is, and retelling shortens a result.

A step is stored as the `Message` that will hold the model's reply. A dispatcher finds it with `due`, takes it with
`claim`, asks the model, and stores the reply with `finish`. A step's id is derived from what it replies to, so two
dispatchers never make two steps for one message.
"""

import re
from collections.abc import Iterable
from enum import StrEnum

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from covey.protocol.chat import earlier_messages, orgchart, posting
from covey.protocol.chat.message import Message, MessageKind, TriageState
from covey.protocol.formats.text import fold, one_line
from covey.protocol.inbox import offers, pastes, routing, task_answers
from covey.protocol.inbox.receipt import Receipt, ReceiptState, sentence
from covey.protocol.layout import AUTHOR, DISPATCHER
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import answers, backlog
from covey.protocol.tasks.task import UNFINISHED, State, Task
from covey.protocol.team import budget, holds
from covey.protocol.team.usage import Usage
from covey.protocol.turns.turn import Turn, listening_turns
from covey.protocol.words import statement
from covey.translation import stored

MAX_ATTEMPTS = 2
MAX_MESSAGE_CHARS = 12_000
_AT_ONCE = 8


class Action(StrEnum):
    ANSWER = "answer"
    NOTE = "note"
    TASK = "task"


class Decision(Struct, frozen=True):
    action: Action
    reply: str | None = None
    task: str | None = None


class TriageReply(Struct, frozen=True):
    """What came of asking the model: its decision or retelling, or else the problem."""

    text: str = ""
    action: Action | None = None
    task: str = ""
    problem: str = ""
    usage: Usage = Usage()


def decided(text: str) -> TriageReply:
    """Read triage's reply: one JSON object, bare or in a code fence."""
    try:
        decision = msgspec.json.decode(re.sub(r"\A```(?i:json)?|```\Z", "", text.strip()), type=Decision)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return TriageReply(problem=stored("The model's reply was malformed."))
    reply = (decision.reply or "").strip()
    if decision.action is Action.ANSWER and not reply:
        return TriageReply(problem="The model's answer was empty.")
    return TriageReply(reply, decision.action, fold((decision.task or "").strip()))


def _step_for(snapshot: Snapshot, receipt: Receipt) -> Message:
    said = posting.said_with(snapshot, receipt)
    id = f"{receipt.id}-reply"
    return snapshot.get(Message, id) or Message(
        id=id,
        conversation=receipt.conversation or fold(receipt.to),
        by=receipt.to,
        person=said.person if said else orgchart.writer(snapshot.team.config),
        kind=MessageKind.ANSWER,
        entries=(receipt.id,),
        step=TriageState.DUE,
    )


def due(snapshot: Snapshot) -> list[Message]:
    """The steps that are not over. A role reads its messages one by one, so that each sees the last one's reply."""
    roles = snapshot.roles_of(Receipt, ReceiptState.TRIAGE)
    oldest = [
        receipt for role in roles for receipt in snapshot.find(Receipt, state=ReceiptState.TRIAGE, role=role, limit=1)
    ]
    stored = snapshot.find(Message, state=(TriageState.DUE, TriageState.CLAIMED), limit=_AT_ONCE)
    steps = [*(_step_for(snapshot, receipt) for receipt in oldest), *stored]
    return list({step.id: step for step in steps}.values())


def receipt_of(snapshot: Snapshot, step: Message) -> Receipt | None:
    """The receipt of the message that a step is to triage, as long as that message still waits for triage."""
    receipt = snapshot.get(Receipt, step.entries[0]) if step.entries else None
    return receipt if receipt and receipt.state is ReceiptState.TRIAGE else None


def capped(allowances: Iterable[budget.Allowance]) -> str:
    """The cap that stops a step, or nothing. Caps on turns do not count, because a step is not a turn."""
    return budget.first_reached(each._replace(cap=replace(each.cap, turns=None)) for each in allowances)


def _obstacle(snapshot: Snapshot, step: Message) -> str:
    """Why no model may be asked, or nothing."""
    role = snapshot.team.find(step.by)
    receipt = receipt_of(snapshot, step)
    if role is None:
        return f"The role {step.by} cannot be read."
    if snapshot.team.config.triage is None:
        return stored("Triage is off.")
    if step.attempts >= MAX_ATTEMPTS:
        return f"It was interrupted {step.attempts} times."
    paused = {fold(hold.role) for hold in holds.active(snapshot) if hold.why is holds.HoldReason.PAUSED}
    if paused & {fold(role.name), holds.EVERYONE}:
        return f"{role.name} is paused."
    if receipt and len(receipt.body) > MAX_MESSAGE_CHARS:
        return f"The message is longer than {MAX_MESSAGE_CHARS:,} characters."
    return capped(budget.shared(snapshot, role))


def claim(draft: Draft, seen: Message, runner: str, unready: str = "") -> Message | None:
    """Claim a step for `runner`, unless another has claimed or ended it since it was `seen`.

    If no model can be asked, the step ends in this commit instead. `unready` is the caller's reason for that, if any.
    """
    step = draft.get(Message, seen.id) or seen
    if step.runner == runner:
        return step
    receipt = receipt_of(draft, step)
    if step.runner != seen.runner:
        return None
    if receipt is None and (step.step is TriageState.OVER or not step.path):  # nothing is left to do
        return None
    if receipt and not receipt.conversation:  # an inbox entry joins its role's conversation
        draft.put(replace(receipt, conversation=step.conversation))
        said = Message(id=f"{receipt.id}-said", conversation=step.conversation, person=step.person, body=receipt.body)
        draft.put(replace(said, entries=step.entries))
    problem = _obstacle(draft, step) or unready
    if problem or (receipt is None and step.kind is not MessageKind.RESULT):
        _end(draft, step, TriageReply(problem=problem))
        return None
    draft.describe(DISPATCHER, f"chat: {step.by} {'reads a message' if receipt else f'retells turn {step.turn}'}")
    return draft.put(
        replace(step, step=TriageState.CLAIMED, runner=runner, attempts=step.attempts + 1, asked=draft.now)
    )


def finish(draft: Draft, claimed: Message, outcome: TriageReply) -> Message | None:
    """Record what the step cost, and act on its outcome unless the step was taken back. Returns it if it acted."""
    step = draft.get(Message, claimed.id)
    if step is None or claimed.runner in step.paid:
        return None
    step = replace(step, usage=(step.usage or Usage()) + outcome.usage, paid=(*step.paid, claimed.runner))
    step = replace(step, expected={runner: most for runner, most in step.expected.items() if runner != claimed.runner})
    if step.step is TriageState.CLAIMED and step.runner == claimed.runner:
        return _end(draft, step, outcome)
    draft.describe(DISPATCHER, f"chat: book the cost of a late reply of {step.by}")
    draft.put(step)
    return None


def _end(draft: Draft, step: Message, outcome: TriageReply) -> Message:
    step = replace(step, step=TriageState.OVER, runner="")
    receipt = receipt_of(draft, step)
    if step.kind is MessageKind.RESULT:
        step = replace(step, body=backlog.clean(outcome.text) or step.body)
    elif receipt:
        step = _act(draft, replace(step, body=backlog.clean(outcome.text)), receipt, outcome)
    draft.set_aside()
    draft.describe(DISPATCHER, f"chat: {step.by}: {step.body or step.remark or 'the message was already dealt with'}")
    return draft.put(step)


def _act(draft: Draft, step: Message, receipt: Receipt, outcome: TriageReply) -> Message:
    problem = outcome.problem
    if outcome.action is Action.ANSWER:
        draft.put(replace(receipt, state=ReceiptState.ANSWERED, task="", remark=one_line(step.body, 300)))
        return step
    if outcome.action is Action.NOTE:
        task = draft.get(Task, outcome.task)
        is_own = task and draft.team.name(task.role) == receipt.to and not pastes.is_question(draft, task.id)
        if task and is_own and task.state in UNFINISHED:
            return replace(step, kind=MessageKind.NOTE, task=task.id, remark=_note(draft, receipt, task))
        step = replace(step, body="")
        problem = f"The model named no unfinished task of {receipt.to}."
    receipt = offers.offer_or_route(draft, receipt) if problem else _open_task(draft, receipt)
    earlier_messages.add_context(draft, receipt)
    remark = {
        ReceiptState.TASK: stored("Opened task {task}.", task=receipt.task),
        ReceiptState.WAITING: stored("Left for the running turn of task {task}.", task=receipt.task),
    }.get(receipt.state, "")
    remark = f"{remark} {sentence(receipt.remark)}".strip()
    if problem:
        remark = " ".join([remark, stored("Triage did not decide:"), one_line(problem, 300)])
    has_task = receipt.state is ReceiptState.TASK
    return replace(step, kind=MessageKind.TASK, task=receipt.task if has_task else "", remark=remark)


def _note(draft: Draft, receipt: Receipt, task: Task) -> str:
    """The note is the person's own words. The model only chose the task."""
    if task.state is State.IN_PROGRESS:
        backlog.note(draft, task, AUTHOR, receipt.body)
        statement.keep_on_task(draft, task, receipt.body, receipt=receipt.id)
        turn = draft.get(Turn, task.turn)
        caveat = task_answers.for_running_turn(turn) if turn else ""
        draft.put(replace(receipt, state=ReceiptState.WAITING, task=task.id, remark=caveat))
        if caveat:
            return stored("Added to task {task}.", task=task.id) + f" {sentence(caveat)}"
        return stored("Added to task {task}; {to} reads it after the current stage.", task=task.id, to=receipt.to)
    awaits_approval = answers.awaits_approval(task)
    answers.answer(draft, task, receipt.body, receipt=receipt.id)
    draft.put(replace(receipt, state=ReceiptState.ANSWERED, task=task.id))
    if awaits_approval:
        return stored(
            "Added to task {task}, whose work goes back to {to}. A note is never an approval.",
            task=task.id,
            to=receipt.to,
        )
    if task.state is State.BLOCKED:
        return stored("Added to task {task}, which is awake again.", task=task.id)
    return stored("Added to task {task}.", task=task.id)


def _open_task(draft: Draft, receipt: Receipt) -> Receipt:
    """New work gets a task of its own even while the role is busy."""
    running = next((turn for turn in listening_turns(draft) if turn.role == receipt.to), None)
    if running is None:
        return routing.route(draft, receipt)
    task = backlog.order(draft, receipt.to, receipt.body, conversation=receipt.conversation)
    if running.attached and receipt.entry:  # such a role may read the inbox's file itself
        warning = f"This came during your turn {running.id}, which may have seen it. Do not do it twice."
        backlog.note(draft, task, DISPATCHER, warning)
    return draft.put(replace(receipt, state=ReceiptState.TASK, task=task.id))
