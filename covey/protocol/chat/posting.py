"""What enters a conversation without a model: a person's message, and how a task's turn ended."""

from msgspec.structs import replace

from covey.errors import BadInput
from covey.protocol.chat import earlier_messages, orgchart
from covey.protocol.chat.message import GROUP, Message, MessageKind, TriageState, named
from covey.protocol.chat.task_updates import followers
from covey.protocol.formats.text import new_id, one_line
from covey.protocol.inbox import addressing, intake
from covey.protocol.inbox.delivery import InboxMessage
from covey.protocol.inbox.entries import is_go
from covey.protocol.inbox.receipt import Receipt, ReceiptState, sentence
from covey.protocol.layout import AUTHOR
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import backlog
from covey.protocol.tasks.task import APPROVAL, State, Task
from covey.protocol.turns.outcome_wording import without_headline
from covey.protocol.turns.turn import Result, Turn
from covey.translation import later, stored

RESULT_CHARS = 4000
_HELD_UP = (Result.LIMITED, Result.REJECTED, Result.CAPPED, Result.ABSENT)


def send(draft: Draft, message: Message) -> Message:
    """Add a person's message and hand it on. With the same id again, nothing happens."""
    sent = draft.get(Message, message.id)
    if sent:
        return sent
    team = draft.team
    text = backlog.clean(message.body)
    if not text:
        raise BadInput(later("The message is empty."))
    conversation = named(team, message.conversation)
    person = orgchart.writer(team.config, message.person)
    message = replace(message, conversation=conversation, person=person, body=text)
    draft.describe(AUTHOR, f"chat with {conversation}: {text}")
    default = "" if conversation == GROUP else team.name(conversation) or conversation
    address = addressing.address(text, team)
    if is_go(address.text) and not address.misspelt:
        intake.say(draft, " ".join([*(f"@{role}" for role in address.to or [default] if role), address.text]))
        return draft.put(replace(message, remark=stored("Taken as `covey ja`.")))
    message = draft.put(message)  # first, so that it stands above any message that it causes
    receipts = intake.send(draft, InboxMessage(text, default=default), Receipt(id=new_id(), conversation=conversation))
    answered = next((each.task for each in receipts if each.state is ReceiptState.ANSWERED), "")
    remarks = [_remark(each, is_expected=len(receipts) == 1 and each.to == default) for each in receipts]
    remark = " ".join(filter(None, remarks))
    if not receipts:
        remark = stored("No role is addressed, so none takes this. Start with @role to ask one.")
    message = draft.put(replace(message, entries=tuple(each.id for each in receipts), task=answered, remark=remark))
    for receipt in receipts:
        earlier_messages.add_context(draft, receipt)
    return message


def _remark(receipt: Receipt, *, is_expected: bool) -> str:
    """Who got what. That a role gets a message in its own conversation goes without saying."""
    remark = sentence(receipt.remark)
    if receipt.state is ReceiptState.ANSWERED:
        passed = stored("Passed to task {task}.", task=receipt.task)
        return f"{passed} {remark}".strip()
    if is_expected or receipt.state is ReceiptState.NOTED:
        return remark
    addressee = stored("To {to}:", to=receipt.to)
    return f"{addressee} “{one_line(receipt.body, 40)}”. {remark}".strip()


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
    said = without_headline(turn, summary) if has_summary else task.reason
    text = backlog.clean(said[: RESULT_CHARS + 1]) or turn.summary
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
