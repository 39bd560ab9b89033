"""The team's chat. A conversation is named by its role, or by `GROUP`."""

from msgspec import Struct

from covey.engine.chat.triage_now import take_steps
from covey.engine.workspace import Workspace
from covey.errors import NotYourTurn
from covey.operations import stalls
from covey.protocol.alerts.stall import Stall, StallCause
from covey.protocol.chat.message import GROUP, Message, latest, named
from covey.protocol.formats.text import fold, new_id
from covey.protocol.inbox.receipt import Receipt, ReceiptState
from covey.protocol.offline_queue import NewMessage
from covey.protocol.tasks.task import UNFINISHED, State, Task
from covey.translation import _


class Heading(Struct, frozen=True):
    id: str
    title: str
    description: str
    last: Message | None


class Underway(Struct, frozen=True):
    """An unfinished task that the conversation follows."""

    task: str
    title: str
    role: str
    state: State
    text: str
    """Where it stands, in a sentence."""
    needs_dispatcher: bool
    """Nothing but a dispatcher is missing."""
    state_text: str = ""
    """`text` without the remedy."""


class Conversation(Struct, frozen=True):
    id: str
    title: str
    messages: list[Message]
    """The oldest first."""
    thinking: list[str]
    """The roles whose triage has yet to reply."""
    underway: list[Underway]
    earlier: int | None = None
    """The `before` that gives the messages before these, if there are any."""


def conversations(workspace: Workspace) -> list[Heading]:
    """The group's, then each role's with the lead's first."""
    workspace.actor.must_be_author("chat")
    with workspace.look() as snapshot:
        team = snapshot.team
        roles = sorted(team.roles, key=lambda role: role.name != team.lead)
        listed = [(GROUP, _("Everyone"), _("A role takes only the messages that are addressed to it."))]
        listed += [(fold(role.name), role.name, role.description) for role in roles]
        return [Heading(id, title, about, next(iter(latest(snapshot, id, 1)), None)) for id, title, about in listed]


def read(
    workspace: Workspace, conversation: str, limit: int = 50, *, fresh: bool = True, before: int | None = None
) -> Conversation:
    """The last `limit` messages, or those below the `seq` `before`. Without `fresh` the remote is not asked."""
    workspace.actor.must_be_author("chat")
    with workspace.look() if fresh else workspace.read() as snapshot:
        id = named(snapshot.team, conversation)
        found = latest(snapshot, id, limit + 1, before)
        messages = found[max(0, len(found) - limit) :]
        entries = (snapshot.get(Receipt, entry) for message in messages for entry in message.entries)
        receipts = [receipt for receipt in entries if receipt]
        followed = dict.fromkeys([*(receipt.task for receipt in receipts), *(message.task for message in messages)])
        tasks = [task for each in followed if (task := snapshot.get(Task, each)) and task.state in UNFINISHED]
        reasons = stalls.here(workspace, snapshot)
        return Conversation(
            id,
            snapshot.team.name(id) or _("Everyone"),
            messages,
            list(dict.fromkeys(receipt.to for receipt in receipts if receipt.state is ReceiptState.TRIAGE)),
            [_underway(task, reasons.why(task)) for task in tasks],
            messages[0].seq if messages and len(found) > limit else None,
        )


def _underway(task: Task, stall: Stall | None) -> Underway:
    is_ready = stall is not None and stall.cause in (StallCause.NEXT, StallCause.BEHIND, StallCause.NO_DISPATCHER)
    if stall is None:
        text = _("{role} is working on task {task}.").format(role=task.role, task=task.id)
    elif is_ready:
        text = _("Task {task} is queued for {role}.").format(task=task.id, role=task.role)
    else:
        text = _("Task {task} waits. {text}").format(task=task.id, text=stall.text)
    remedy = stall.remedy if stall and not is_ready else ""
    return Underway(task.id, task.title, task.role, task.state, f"{text} {remedy}".strip(), is_ready, text)


def send(workspace: Workspace, conversation: str, text: str, *, person: str = "") -> Message:
    """Commit a message. `person` is one of `people`. The reply comes from a dispatcher, or from `reply`."""
    if not workspace.actor.is_author:
        role = workspace.actor.role or "a role"
        raise NotYourTurn(f"Only people write in the chat, and this is {role}.", "Use `covey say`.")
    workspace.catch_up()
    workspace.refuse_secrets_and_names(text, "the message")
    message = Message(id=new_id(), conversation=conversation, person=person, body=text)
    workspace.file([NewMessage(message)])
    with workspace.read() as snapshot:
        return snapshot.get(Message, message.id) or message  # the latter waits for the remote


def reply(workspace: Workspace, conversation: str) -> None:
    """Run the conversation's triage and retellings here and now. Those that another process runs are waited for."""
    workspace.actor.must_be_author("chat")
    with workspace.read() as snapshot:
        id = named(snapshot.team, conversation)
    take_steps(workspace, lambda step: id in (GROUP, fold(step.by)))
