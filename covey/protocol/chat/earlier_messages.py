"""What a task that came from a conversation is told of that conversation."""

from itertools import takewhile

from msgspec.structs import replace

from covey.protocol.chat.message import Message, MessageKind, latest
from covey.protocol.formats.text import MAX_TEXT_CHARS, one_line, quoted
from covey.protocol.inbox import addressing
from covey.protocol.inbox.entries import is_go
from covey.protocol.inbox.receipt import Receipt, ReceiptState
from covey.protocol.layout import DISPATCHER
from covey.protocol.snapshot import Draft
from covey.protocol.tasks import backlog
from covey.protocol.tasks.task import Task

_CONTEXT_MESSAGES = 10
_TAKEN = "Written earlier in the conversation, and dealt with separately:"
_UNTAKEN = "Written just before, to nobody. No one has acted on it, so if the message refers to it, it is your order:"


def add_context(draft: Draft, receipt: Receipt) -> None:
    """Pass the person's earlier messages on with a new one, so that "do that" and "the same again" are understood.

    The roles' replies are left out, because a chat voice must not reach a run.
    """
    if receipt.state not in (ReceiptState.TASK, ReceiptState.WAITING):
        return
    recent = latest(draft, receipt.conversation, _CONTEXT_MESSAGES)
    earlier = list(takewhile(lambda message: receipt.id not in message.entries, recent))
    said = [message for message in earlier if message.kind is MessageKind.SAID]
    untaken = list(takewhile(lambda message: _is_to_nobody(draft, message), reversed(said)))[::-1]
    taken = said[: len(said) - len(untaken)]
    parts = []
    if taken and receipt.state is ReceiptState.TASK:
        parts += [_TAKEN, *(quoted(one_line(message.body, 400)) for message in taken)]
    if untaken:
        parts += [_UNTAKEN, *(quoted(message.body) for message in untaken)]
    if not parts:
        return
    text = "\n".join(parts)[:MAX_TEXT_CHARS]
    task = draft.get(Task, receipt.task)
    if receipt.state is ReceiptState.WAITING:  # a running turn reads its entries, and not its task's new notes
        draft.put(replace(receipt, body=f"{receipt.body}\n\n{text}"))
    elif task:
        follows = next((message.task for message in reversed(earlier) if message.turn), "")
        backlog.note(draft, replace(task, follows=follows), DISPATCHER, text)


def _is_to_nobody(draft: Draft, message: Message) -> bool:
    return not message.entries and not is_go(addressing.address(message.body, draft.team).text)
