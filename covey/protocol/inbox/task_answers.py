"""Entries that start with a task's id: they answer its question, approve its work, or become a note on it."""

import re

from msgspec.structs import replace

from covey.errors import Obstructed
from covey.protocol.alerts import notice
from covey.protocol.formats.text import fold
from covey.protocol.inbox.inbox_file import Addressees
from covey.protocol.inbox.receipt import Receipt, ReceiptState
from covey.protocol.layout import AUTHOR
from covey.protocol.settings.role import Runtime
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import answers, backlog
from covey.protocol.tasks.task import UNFINISHED, Task
from covey.protocol.turns.turn import Turn, open_turns
from covey.protocol.words import statement

_SHORTEST_PREFIX = 4
_MOST_QUESTIONS = 5
_LABELLED = re.compile(r"(?s)[\W\d]*?(\w[\w.-]*)[*`]*\s*:[*`]*\s*(.*)")


def _named(snapshot: Snapshot, word: str) -> Task | None:
    found = snapshot.starting(Task, fold(word)) if len(word) >= _SHORTEST_PREFIX else []
    found = [task for task in found if task.id == fold(word)] or found
    return found[0] if len(found) == 1 and found[0].state in UNFINISHED else None


def addressed_task(snapshot: Snapshot, address: Addressees) -> Task | None:
    """The unfinished task that an entry starts with the id of, with or without its role before that."""
    if not address.to:
        return _named(snapshot, address.label or next(iter(address.unknown), ""))
    labelled = None if address.unknown else _LABELLED.fullmatch(address.text)
    task = _named(snapshot, labelled[1]) if labelled else None
    return task if task and address.to == (task.role,) else None


def open_questions(snapshot: Snapshot, name: str) -> list[Task]:
    """The role's latest tasks whose question awaits the author, the last asked first.

    A command's are left out: it could not tell an answer from a new order.
    """
    role = snapshot.team.find(name)
    if role is None or role.runtime is Runtime.COMMAND:
        return []
    blocked = snapshot.find(Task, key=f"wait:{AUTHOR}", role=fold(role.name), newest=True, limit=_MOST_QUESTIONS)
    asked = {turn.seq: task for task in list(blocked) if (turn := snapshot.get(Turn, task.turn))}
    return [asked[seq] for seq in sorted(asked, reverse=True) if answers.question_of(snapshot, asked[seq])]


def likeliest(snapshot: Snapshot, questions: list[Task]) -> Task | None:
    """The question that words which name no task are taken to answer. Among tickets, covey does not guess."""
    if len(questions) > 1 and any(statement.tickets_of(snapshot, task) for task in questions):
        return None
    return next(iter(questions), None)


def _without_id(task: Task, text: str) -> str:
    """The text without the id in front of it, as in `k3f9: yes` or a bare `@k3f9`."""
    start = re.escape(task.id[:_SHORTEST_PREFIX])
    return re.sub(rf"(?i)^[\W\d]*?{start}[\w.-]*[*`]*\s*(?::[*`]*\s*|$)", "", text, count=1)


def by_entry(draft: Draft, task: Task, receipt: Receipt, take_in: answers.TakeIn) -> Receipt:
    """Act on an entry that is addressed to the task. Returns its receipt, which the caller stores."""
    text = _without_id(task, receipt.body)
    if not text:
        return replace(receipt, state=ReceiptState.NOTED, remark="it names a task and says nothing")
    receipt = replace(receipt, to=task.role, task=task.id, body=text)
    if receipt.by != task.role and any(turn.task == task.id for turn in open_turns(draft).values()):
        if receipt.by == AUTHOR:
            statement.keep_on_task(draft, task, text, receipt=receipt.id)
        return replace(receipt, state=ReceiptState.WAITING)
    approves = receipt.by == AUTHOR and answers.approves(task, text)
    if approves and draft.in_the_way:
        why = f"The work of task {task.id} has not landed. {Obstructed(draft.in_the_way)} Then approve it again."
        notice.raise_(draft, why)
        return replace(receipt, state=ReceiptState.NOTED, remark=why)
    if approves:
        answers.approve(draft, task, take_in=take_in)
    elif receipt.by == AUTHOR:
        answers.answer(draft, task, text, receipt=receipt.id)
    else:
        backlog.note(draft, task, receipt.by, text)
    return replace(receipt, state=ReceiptState.ANSWERED)
