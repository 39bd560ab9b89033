"""Giving the author's words to the task that deals with them, and letting that task go before a chain's step."""

from collections.abc import Collection, Iterable

from msgspec.structs import replace

from covey.protocol.inbox.receipt import Receipt
from covey.protocol.settings.role import Runtime
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import dependencies
from covey.protocol.tasks.task import State, Task
from covey.protocol.turns.turn import Turn
from covey.protocol.words import statement as statements
from covey.protocol.words.statement import WINDOW, Statement, StatementKey


def give(draft: Draft, turn: Turn, task: Task, shown: Iterable[Statement]) -> None:
    """Those of the words that wait for the turn's role are now its task's to deal with."""
    for statement in shown:
        if statement.given != task.id and statements.is_free(draft, statement, turn.role, task.id):
            draft.put(replace(statement, given=task.id))


def give_what_was_read(draft: Draft, turn: Turn, task: Task, seen: Collection[str]) -> None:
    """At the end of a turn: the words that became its task, and those that it read as news."""
    if not turn.words_until and not seen:
        return
    receipts = draft.find(Receipt, key=f"task:{task.id}", newest=True, limit=WINDOW)
    read = [statements.of_receipt(draft, receipt.id) for receipt in list(receipts) if receipt.to == turn.role]
    if not statements.tickets_of(draft, task):
        read += [draft.get(Statement, id) for id in seen]
    give(draft, turn, task, filter(None, read))


def tasks_of_lead(snapshot: Snapshot) -> list[Task]:
    """The lead's tasks that carry waiting words and can run. No chain waits for an attached lead."""
    waiting = statements.latest(snapshot, StatementKey.WAITING)
    lead = snapshot.team.find(snapshot.team.lead)
    if lead is None or lead.runtime is Runtime.ATTACHED:
        return []
    carriers = filter(None, (statements.carrier(snapshot, statement, lead.name) for statement in waiting))
    return [task for task in carriers if task.state is State.OPEN and not dependencies.unmet(snapshot, task)]


def task_of_lead(snapshot: Snapshot) -> Task | None:
    """The one of those that goes first."""
    return min(tasks_of_lead(snapshot), key=lambda task: task.seq, default=None)
