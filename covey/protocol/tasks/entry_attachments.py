"""Getting an entry's files to those whom it is for."""

from collections.abc import Sequence

from msgspec.structs import replace

from covey.errors import BadInput
from covey.protocol.formats.text import derived_id
from covey.protocol.inbox.receipt import Receipt, ReceiptState
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import attachments, backlog
from covey.protocol.tasks.attachments import Attachment
from covey.protocol.tasks.task import Task


def attach(draft: Draft, id: str, files: Sequence[Attachment]) -> None:
    """Add the files to the tasks that the entry `id` has just opened or answered.

    Neither triage nor a running turn can be given files, so an entry that waits for one becomes a task of its own.
    """
    paths = attachments.store(draft, id, files)
    for receipt in receipts_with(draft, id):
        task = draft.get(Task, receipt.task)
        if receipt.state in (ReceiptState.WAITING, ReceiptState.TRIAGE) or receipt.is_held:
            task = backlog.order(draft, receipt.to, receipt.body, id=derived_id(receipt.id))
            draft.put(replace(receipt, state=ReceiptState.TASK, task=task.id, remark=""))
        if task and receipt.state is ReceiptState.NOTED:
            raise BadInput("The entry has too many addressed lines to take files.", "Send the files with fewer lines.")
        if task is None:
            raise BadInput("The entry asks for no work, so its files would reach no role.", "Say what to do with them.")
        backlog.save(draft, task, attachments=(*task.attachments, *paths))


def receipts_with(snapshot: Snapshot, id: str) -> list[Receipt]:
    """One for each addressee. They are the latest, and the first has the entry's id."""
    first = snapshot.get(Receipt, id)
    if first is None:
        return []
    latest = snapshot.find(Receipt, newest=True, limit=snapshot.last_seq(Receipt) - first.seq + 1)
    return [receipt for receipt in reversed(list(latest)) if receipt.entry == first.entry and not receipt.copy]
