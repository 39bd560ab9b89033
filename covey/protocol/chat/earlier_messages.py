"""What a task that came from a conversation is told of that conversation."""

from itertools import takewhile

from msgspec.structs import replace

from covey.protocol.chat.message import MessageKind, latest
from covey.protocol.formats.text import one_line, quoted
from covey.protocol.inbox.receipt import Receipt, ReceiptState
from covey.protocol.layout import DISPATCHER
from covey.protocol.snapshot import Draft
from covey.protocol.tasks import backlog
from covey.protocol.tasks.task import Task

_CONTEXT_MESSAGES = 10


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
