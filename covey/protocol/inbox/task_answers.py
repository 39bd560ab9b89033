"""Entries that start with a task's id: they answer its question, approve its work, or become a note on it."""

import re

from msgspec.structs import replace

from covey.errors import Obstructed
from covey.protocol.alerts import notice
from covey.protocol.formats.text import fold
from covey.protocol.inbox.addressing import Addressees
from covey.protocol.inbox.receipt import Receipt, ReceiptState
from covey.protocol.layout import AUTHOR
from covey.protocol.settings.role import Runtime
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import answers, backlog
from covey.protocol.tasks.task import UNFINISHED, Task
from covey.protocol.turns.turn import Turn, open_turns
from covey.protocol.words import statement
from covey.translation import stored

_SHORTEST_PREFIX = 4
_GENERATED = re.compile(r"[a-z]\d[a-z\d]{2,}")
_LABELLED = re.compile(r"(?s)[\W\d]*?(\w[\w.-]*)[*`]*\s*:[*`]*\s*(.*)")


def _named(snapshot: Snapshot, word: str) -> Task | None:
    """Only an id that covey made can be shortened. One that is an ordinary word counts only as it is spelt."""
    typed = fold(word)
    if _GENERATED.fullmatch(typed):
        found = snapshot.starting(Task, typed)
        found = [task for task in found if task.id == typed] or found
    else:
        task = snapshot.get(Task, word if word.isalpha() else typed) if len(word) >= _SHORTEST_PREFIX else None
        found = [task] if task else []
    return found[0] if len(found) == 1 and found[0].state in UNFINISHED else None


def addressed_task(snapshot: Snapshot, address: Addressees) -> Task | None:
    """The unfinished task that an entry starts with the id of, with or without its role before that."""
    if not address.to:
        return _named(snapshot, address.label or next(iter(address.unknown), ""))
    labelled = None if address.unknown else _LABELLED.fullmatch(address.text)
    task = _named(snapshot, labelled[1]) if labelled else None
    return task if task and address.to == (task.role,) else None


def for_running_turn(turn: Turn) -> str:
    """What the author should know about words that are left for this turn, if anything."""
    if turn.runtime is not Runtime.COMMAND:
        return ""
    return stored(
        "a running command sees it only if it calls `covey inbox`, and otherwise gets it as a new task afterwards"
    )


def without_id(task: Task, text: str) -> str:
    """The text without the id in front of it, as in `k3f9: yes` or `@k3f9 yes`."""
    id = rf"{re.escape(task.id[:_SHORTEST_PREFIX])}[\w.-]*[*`]*\s*"
    return re.sub(rf"(?i)^[\W\d]*?(?:@{id}[:,—–]?|{id}(?::[*`]*|$))\s*", "", text, count=1)


def by_entry(draft: Draft, task: Task, receipt: Receipt, take_in: answers.TakeIn) -> Receipt:
    """Act on an entry that is addressed to the task. Returns its receipt, which the caller stores."""
    text = without_id(task, receipt.body)
    if not text:
        return replace(receipt, state=ReceiptState.NOTED, remark=stored("it names a task and says nothing"))
    receipt = replace(receipt, to=task.role, task=task.id, body=text)
    running = next((turn for turn in open_turns(draft).values() if turn.task == task.id), None)
    if running and receipt.by != task.role:
        if receipt.by == AUTHOR:
            statement.keep_on_task(draft, task, text, receipt=receipt.id)
        return replace(receipt, state=ReceiptState.WAITING, remark=for_running_turn(running))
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
