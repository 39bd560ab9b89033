"""Chat messages, and the tasks that are under way in a conversation."""

from datetime import datetime

from covey.engine.chat.triage_now import dispatcher_is_here
from covey.engine.workspace import Workspace
from covey.operations.chat import Conversation, Underway
from covey.operations.views import spans
from covey.operations.views.spans import Span
from covey.protocol.chat.message import Message, MessageKind
from covey.protocol.inbox.receipt import Receipt
from covey.protocol.layout import AUTHOR

_INDENT = "      "


def sender(message: Message) -> str:
    return message.person if message.by == AUTHOR and message.person else message.by


def messages(listed: list[Message], now: datetime) -> list[Span]:
    """Continuation lines are marked, so that no text can pass for another's message."""
    view = []
    for message in listed:
        view.append(Span(f"{spans.when(message.created, now)} ", "dim", end=""))
        view.append(Span(f"{sender(message)}: ", "bold" if message.by == AUTHOR else "cyan", end=""))
        if message.body:
            view.append(Span(f"\n{_INDENT}| ".join(message.body.splitlines())))
        if message.remark:
            indent = _INDENT if message.body else ""
            view.append(Span(f"{indent}[{message.remark}]", "dim"))
    return view


def underway(workspace: Workspace, tasks: list[Underway]) -> list[str]:
    lines = [task.text for task in tasks]
    if any(task.needs_dispatcher for task in tasks) and not dispatcher_is_here(workspace):
        lines.append("A task needs a dispatcher, and none runs in this clone. Start one with `covey dispatch`.")
    return lines


def replies_to(workspace: Workspace, receipt: Receipt, conversation: Conversation) -> list[Span]:
    """What a role's triage replied to an entry."""
    replies = [
        each for each in conversation.messages if receipt.id in each.entries and each.kind is not MessageKind.SAID
    ]
    if not replies:
        role = receipt.to
        return [spans.message(f"Entry {receipt.id} is with {role}. `covey chat {role} --last 5` shows the reply.")]
    tasks = [task for task in conversation.underway if task.task == replies[0].task]
    return [*messages(replies, workspace.local_now()), *map(spans.message, underway(workspace, tasks))]
