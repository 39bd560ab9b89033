"""Getting a message to its role: into the running turn or into a task, and taking it back."""

from msgspec.structs import replace

from covey.protocol.formats.text import derived_id, new_id, one_line
from covey.protocol.inbox import task_answers
from covey.protocol.inbox.receipt import Receipt, ReceiptState
from covey.protocol.layout import AUTHOR
from covey.protocol.snapshot import Draft
from covey.protocol.tasks import backlog
from covey.protocol.tasks.task import State, Task
from covey.protocol.turns.turn import listening_turns, sending_turn


def route(draft: Draft, receipt: Receipt) -> Receipt:
    """To the role's running turn if it has one, otherwise into a task."""
    running = next((turn for turn in listening_turns(draft) if turn.role == receipt.to), None)
    if running:
        remark = "; ".join(filter(None, [task_answers.for_running_turn(running), receipt.remark]))
        return draft.put(replace(receipt, state=ReceiptState.WAITING, task=running.task, remark=remark))
    if not draft.team.name(receipt.to):
        return flag(draft, receipt, str(draft.team.unknown(receipt.to)))
    sent_in = None if receipt.by == AUTHOR else sending_turn(draft, receipt.by)
    parent = draft.get(Task, sent_in.task) if sent_in else None
    depth = parent.depth + 1 if parent else 0
    if depth > backlog.MAX_DEPTH:
        why = f"Roles have passed work to each other {backlog.MAX_DEPTH} times in a row. Say it yourself to go on."
        return flag(draft, receipt, why)
    id = _task_id(draft, receipt)
    backlog.order(
        draft, receipt.to, receipt.body, id=id, owner=receipt.by, depth=depth, conversation=receipt.conversation
    )
    return draft.put(replace(receipt, state=ReceiptState.TASK, task=id))


def _task_id(draft: Draft, receipt: Receipt) -> str:
    """Derived from the receipt, so that an entry which waits for the remote can already be listed under this id."""
    id = derived_id(receipt.id)
    return new_id() if draft.get(Task, id) else id


def flag(draft: Draft, receipt: Receipt, why: str) -> Receipt:
    return draft.put(replace(receipt, state=ReceiptState.FLAGGED, remark=why, offered_to=""))


def flag_unfit(draft: Draft, receipt: Receipt, why: str) -> Receipt:
    """For a text that cannot be stored whole."""
    return flag(draft, replace(receipt, body=one_line(draft.masked(receipt.body))), why)


def withdraw(draft: Draft, receipt: Receipt, why: str) -> None:
    draft.put(replace(receipt, state=ReceiptState.WITHDRAWN, remark=why))
    task = draft.get(Task, receipt.task) if receipt.state is ReceiptState.TASK else None
    if task:
        backlog.move(draft, task, State.CANCELLED, why)
