"""The inbox's entries a page at a time, each with the state of the work that it led to."""

from typing import NamedTuple

from covey.engine.workspace import Workspace
from covey.protocol.inbox.receipt import Receipt, ReceiptState
from covey.protocol.paging import newest_before
from covey.protocol.tasks.task import State, Task

PAGE = 50
_UNDELIVERED = (ReceiptState.WAITING, ReceiptState.TRIAGE, ReceiptState.FLAGGED)
_WITH_A_TASK = (ReceiptState.TASK, ReceiptState.READ, ReceiptState.ANSWERED)


class TracedEntry(NamedTuple):
    receipt: Receipt
    work: State | None
    """The state of the task that has it, if one does."""


class InboxPage(NamedTuple):
    entries: list[TracedEntry]
    """The newest first."""
    earlier: int | None
    """The `before` of the next page, if there is one."""


def page(workspace: Workspace, before: int | None = None) -> InboxPage:
    """The first page also has the older entries that are still undelivered."""
    with workspace.look() as snapshot:
        found = newest_before(snapshot, Receipt, before, PAGE + 1)
        receipts = {receipt.id: receipt for receipt in found[:PAGE]}
        if before is None:
            undelivered = snapshot.find(Receipt, state=_UNDELIVERED, newest=True, limit=2 * PAGE)
            receipts |= {receipt.id: receipt for receipt in undelivered}
        entries = []
        for receipt in receipts.values():
            task = snapshot.get(Task, receipt.task) if receipt.state in _WITH_A_TASK else None
            entries.append(TracedEntry(receipt, task.state if task else None))
    return InboxPage(entries, found[PAGE - 1].seq if len(found) > PAGE else None)
