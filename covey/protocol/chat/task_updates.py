"""Which conversations follow a task, and what they hear when it ends between turns."""

from msgspec.structs import replace

from covey.protocol.chat.message import Message, MessageKind
from covey.protocol.formats.text import new_id, one_line
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks.task import State, Task

_MESSAGES = 50


def followers(snapshot: Snapshot, task: Task) -> dict[str, str]:
    """The conversations that asked for the task or added to it, each with the person who wrote there last."""
    newest_first = list(snapshot.find(Message, key=f"task:{task.id}", newest=True, limit=_MESSAGES))
    asker = {task.conversation: ""} if task.conversation else {}
    return asker | {message.conversation: message.person for message in reversed(newest_first)}


def announce(draft: Draft, was: State, task: Task) -> None:
    """Post that a task was cancelled, or became done between turns. `posting.tell` posts a turn's own outcome."""
    if task.state is State.CANCELLED:
        kind = MessageKind.FAILURE
        happened = f"was cancelled. `covey task retry {task.id}` opens it again."
    elif task.state is State.DONE and was is not State.IN_PROGRESS:
        kind = MessageKind.RESULT
        happened = f"is done. In full: `covey log {task.turn}`" if task.turn else "is done."
    else:
        return
    remark = f"Task {task.id} ({one_line(task.title, 60)}) {happened}"
    turn = task.turn if kind is MessageKind.RESULT else ""
    for conversation, person in followers(draft, task).items():
        message = Message(id=new_id(), conversation=conversation, by=task.role, person=person, kind=kind)
        draft.put(replace(message, remark=remark, task=task.id, turn=turn))
