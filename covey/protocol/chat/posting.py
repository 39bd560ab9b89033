"""What enters a conversation without a model: a person's message, and how a task's turn ended."""

from itertools import takewhile

from msgspec.structs import replace

from covey.errors import BadInput
from covey.protocol.chat import orgchart
from covey.protocol.chat.message import GROUP, Message, MessageKind, TriageState, latest, named
from covey.protocol.chat.task_updates import followers
from covey.protocol.formats.text import new_id, one_line, quoted
from covey.protocol.inbox import inbox_file, intake, task_answers
from covey.protocol.inbox.receipt import Receipt, ReceiptState
from covey.protocol.layout import AUTHOR, DISPATCHER
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import backlog
from covey.protocol.tasks.task import APPROVAL, State, Task
from covey.protocol.team.team import Team
from covey.protocol.turns.turn import Result, Turn
from covey.protocol.words import statement

RESULT_CHARS = 4000
_CONTEXT_MESSAGES = 10
_HELD_UP = (Result.LIMITED, Result.REJECTED, Result.CAPPED, Result.ABSENT)


def _mentioned(text: str, team: Team) -> list[str]:
    opening = inbox_file.address(text, team)
    if opening.unknown:
        raise team.unknown(opening.unknown[0])
    anywhere = inbox_file.address(f"… {text}", team)  # with no address in front, the mentions inside count
    return [name for name in dict.fromkeys((*opening.to, *anywhere.to)) if team.name(name)]


def _asking(snapshot: Snapshot, conversation: str, address: inbox_file.Addressees) -> Task | None:
    """The task whose question this message answers. Without triage, that is the question just above it."""
    if snapshot.team.config.triage or conversation == GROUP or inbox_file.is_go(address.text):
        return None
    questions = (message for message in latest(snapshot, conversation, 1) if message.kind is MessageKind.QUESTION)
    task = next((snapshot.get(Task, question.task) for question in questions), None)
    return task if task and task.state is State.BLOCKED and task.wait == AUTHOR else None


def send(draft: Draft, message: Message) -> Message:
    """Add a person's message and hand it on. With the same id again, nothing happens."""
    sent = draft.get(Message, message.id)
    if sent:
        return sent
    team = draft.team
    text = backlog.clean(message.body)
    if not text:
        raise BadInput("The message is empty.")
    conversation = named(team, message.conversation)
    person = orgchart.writer(team.config, message.person)
    message = replace(message, conversation=conversation, person=person, body=text)
    draft.describe(AUTHOR, f"chat with {conversation}: {text}")
    receipt = Receipt(id=new_id(), body=text, conversation=conversation)
    address = inbox_file.address(text, team)
    task = task_answers.addressed_task(draft, address) or _asking(draft, conversation, address)
    if task:
        # Stored first, so that it stands above any message that the answer causes.
        message = draft.put(replace(message, entries=(receipt.id,), task=task.id))
        receipt = draft.put(task_answers.by_entry(draft, task, receipt, intake.take_in))
        return draft.put(replace(message, remark=receipt.remark or f"Passed to task {task.id}."))
    roles = _mentioned(text, team) if conversation == GROUP else [team.name(conversation) or conversation]
    if inbox_file.is_go(address.text):
        intake.say(draft, " ".join([*(f"@{role}" for role in roles), address.text]))
        return draft.put(replace(message, remark="Taken as `covey ja`."))
    receipts = [replace(receipt, id=new_id(), to=role) for role in roles]
    statement.keep(draft, text, tuple(roles), tuple(each.id for each in receipts))
    receipts = [intake.hand_to(draft, each) for each in receipts]
    for each in receipts:
        add_context(draft, each)
    remark = "" if roles else "No role is mentioned, so none takes this. Write @role to ask one."
    for each in receipts:
        if each.state is ReceiptState.ANSWERED:
            message = replace(message, task=each.task)
            remark = f"Passed to task {each.task}."
    return draft.put(replace(message, entries=tuple(receipt.id for receipt in receipts), remark=remark))


def add_context(draft: Draft, receipt: Receipt) -> None:
    """Note the person's earlier messages on the task that a message became, so that "the same again" is understood.

    The roles' replies are left out, because a chat voice must not reach a run.
    """
    task = draft.get(Task, receipt.task) if receipt.state is ReceiptState.TASK else None
    if task is None:
        return
    recent = latest(draft, receipt.conversation, _CONTEXT_MESSAGES)
    earlier = list(takewhile(lambda message: receipt.id not in message.entries, recent))
    said = [quoted(one_line(message.body, 400)) for message in earlier if message.kind is MessageKind.SAID]
    if said:
        follows = next((message.task for message in reversed(earlier) if message.turn), "")
        text = "\n".join(["Written earlier in the conversation, and dealt with separately:", *said])
        backlog.note(draft, replace(task, follows=follows), DISPATCHER, text)


def said_with(snapshot: Snapshot, receipt: Receipt) -> Message | None:
    """The person's message that a receipt belongs to."""
    return next(snapshot.find(Message, key=f"entry:{receipt.id}", limit=1), None)


def _listeners(snapshot: Snapshot, turn: Turn, task: Task) -> dict[str, str]:
    """The conversations that follow the task or were read by its turn, each with the person who wrote there last."""
    receipts = [found for id in turn.inbox if (found := snapshot.get(Receipt, id)) and found.state is ReceiptState.READ]
    read = [message for receipt in receipts if receipt.conversation and (message := said_with(snapshot, receipt))]
    return followers(snapshot, task) | {message.conversation: message.person for message in read}


def _announcement(turn: Turn, task: Task) -> tuple[MessageKind, str] | None:
    """The kind of message and covey's remark for a turn's outcome, or `None` if the chat need not hear of it."""
    if task.state is State.DONE:
        return MessageKind.RESULT, f"Task {task.id} is done. In full: `covey log {turn.id}`"
    if task.state is State.FAILED:
        return (
            MessageKind.FAILURE,
            f"Task {task.id} failed. See `covey log {turn.id}`, or `covey task retry {task.id}`.",
        )
    if task.state is State.BLOCKED and task.wait == APPROVAL:
        return (
            MessageKind.APPROVAL,
            f"Task {task.id} awaits approval: `covey log {turn.id}`, then `covey approve {turn.id}`.",
        )
    if task.state is State.BLOCKED and task.wait == AUTHOR:
        return MessageKind.QUESTION, f"Task {task.id} waits for your answer. Write `{task.id}: …` here."
    if task.state is State.BLOCKED:
        return MessageKind.WAIT, f"Task {task.id} waits for {task.wait}."
    if task.state is State.OPEN and turn.state in _HELD_UP:
        return MessageKind.WAIT, f"Task {task.id} is held up and stays in the queue. `covey status` says for how long."
    return None


def tell(draft: Draft, turn: Turn, summary: str) -> None:
    """Post a turn's outcome wherever its task is followed. A result shows the role's words until it is retold."""
    task = draft.get(Task, turn.task)
    announcement = _announcement(turn, task) if task else None
    if task is None or announcement is None:
        return
    kind, remark = announcement
    has_summary = turn.state in (Result.DONE, Result.BLOCKED, Result.PROPOSED)
    text = backlog.clean((summary if has_summary else task.reason)[: RESULT_CHARS + 1]) or turn.summary
    for conversation, person in _listeners(draft, turn, task).items():
        message = Message(
            id=new_id(),
            conversation=conversation,
            by=turn.role,
            person=person,
            kind=kind,
            body=text if len(text) <= RESULT_CHARS else f"{text[:RESULT_CHARS]}…",
            remark=remark,
            task=task.id,
            turn=turn.id,
            step=TriageState.DUE if kind is MessageKind.RESULT and draft.team.config.triage else TriageState.OVER,
        )
        draft.put(message)
