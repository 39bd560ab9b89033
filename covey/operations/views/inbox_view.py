"""What became of the inbox's entries."""

from covey.engine.workspace import Workspace
from covey.operations import wording
from covey.operations.views.spans import Span, message, table
from covey.protocol.formats.text import one_line
from covey.protocol.inbox.receipt import Receipt
from covey.protocol.settings.role import Runtime
from covey.protocol.tasks.task import State, Task
from covey.protocol.turns.turn import Turn
from covey.translation import _


def listing(receipts: list[Receipt]) -> list[Span]:
    rows = [(receipt.id, one_line(receipt.body, 48), wording.receipt(receipt)) for receipt in receipts]
    return table(rows) or [message("No entry has been taken in yet.")]


def noted(workspace: Workspace, task: Task) -> str:
    """That a note is on the task, and if its running turn will not see it, that too."""
    with workspace.read() as snapshot:
        turn = snapshot.get(Turn, task.turn) if task.state is State.IN_PROGRESS else None
    text = _("Noted on task {task}.").format(task=task.id)
    if turn and turn.runtime is Runtime.COMMAND:
        return _(
            "{text} {role} is a command that has started, so only a later run of the task is given the note."
        ).format(text=text, role=turn.role)
    return text
