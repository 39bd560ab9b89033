"""A task that is edited or gets a note while a model works on it: the model hears of it as of an inbox entry."""

from hashlib import blake2s

from msgspec.structs import replace

from covey.protocol.formats.text import spell_id
from covey.protocol.inbox.receipt import Receipt, ReceiptState
from covey.protocol.layout import AUTHOR, DISPATCHER
from covey.protocol.snapshot import Draft
from covey.protocol.tasks import backlog
from covey.protocol.tasks.task import State, Task
from covey.protocol.turns.turn import Result, Turn
from covey.protocol.words import statement


def note(draft: Draft, task: Task, by: str, text: str, nonce: str) -> Task:
    """Add a note from outside the task's turn. The author's is for the other roles too."""
    tell(draft, task, f"A note on your task: {backlog.clean(text)}", nonce)
    noted = backlog.note(draft, task, by, text)
    if by == AUTHOR:
        statement.keep_on_task(draft, task, backlog.clean(text))
    return noted


def tell(draft: Draft, task: Task, text: str, nonce: str = "") -> None:
    """Once for each text and `nonce`."""
    turn = draft.get(Turn, task.turn) if task.state is State.IN_PROGRESS else None
    if turn and turn.state is Result.OPEN and turn.runtime.is_model:
        id = spell_id(blake2s(f"{turn.id} {nonce} {text}".encode(errors="replace"), digest_size=8).digest())
        if not draft.get(Receipt, id):
            draft.put(Receipt(id=id, to=turn.role, task=task.id, turn=turn.id, body=text))
            draft.describe(DISPATCHER, f"tell {turn.role} that task {task.id} has changed")


def _is_edited(draft: Draft, task: Task, turn: Turn) -> bool:
    if turn.wording:
        return task.wording() != turn.wording
    # An earlier version of covey claimed the turn, so only a new title shows.
    return draft.masked(task.title) != draft.masked(turn.title)


def tell_if_edited(draft: Draft, task: Task, turn: Turn) -> None:
    if turn.runtime.is_model and _is_edited(draft, task, turn):
        tell(draft, task, f"Your task was edited. It now reads: {task.title}\n\n{task.body}".strip())


def forget(draft: Draft, turn: Turn) -> None:
    """After a turn that did not finish, the task itself has the news for the next one."""
    from covey.protocol.inbox import intake

    for receipt in intake.waiting(draft, turn.role):
        if receipt.turn == turn.id:
            draft.put(replace(receipt, state=ReceiptState.NOTED, remark="the turn ended first; the task has it"))
