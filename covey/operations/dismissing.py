"""Taking something off the list of what needs the author, and correcting an entry that nobody could take."""

from enum import Enum, auto

from msgspec.structs import replace

from covey.engine.workspace import Workspace
from covey.errors import BadInput
from covey.protocol.alerts.notice import Notice
from covey.protocol.formats.text import fold, new_id, one_line
from covey.protocol.inbox import inbox_file, intake, routing
from covey.protocol.inbox.receipt import Receipt, ReceiptState, fingerprint
from covey.protocol.layout import AUTHOR
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import backlog, chains, entry_attachments
from covey.protocol.tasks.chains import Chain, ChainState
from covey.protocol.tasks.task import State, Task
from covey.translation import _, later, stored


class Dismissed(Enum):
    TASK = auto()
    CHAIN = auto()
    ENTRY = auto()
    MESSAGE = auto()

    def __str__(self) -> str:
        return {
            Dismissed.TASK: _("The task is cancelled."),
            Dismissed.CHAIN: _("The chain stays stopped, and no longer needs you."),
            Dismissed.ENTRY: _("The entry is withdrawn. Nobody gets it."),
            Dismissed.MESSAGE: _("It is marked as read."),
        }[self]


def dismiss(workspace: Workspace, id: str) -> Dismissed:
    """A failed task, a stopped chain, a flagged entry, a role's message or a notice. Doing it again changes nothing."""
    workspace.actor.must_be_author("dismiss")

    def change(draft: Draft) -> Dismissed:
        found = _lookup(draft, id)
        draft.describe(AUTHOR, f"dismiss {found.id}")
        if isinstance(found, Task):
            if found.state is State.FAILED:
                chains.dismiss_with(draft, found)
                backlog.move(draft, found, State.CANCELLED, f"dismissed by {AUTHOR}")
            return Dismissed.TASK
        if isinstance(found, Receipt) and found.state is not ReceiptState.NOTED:
            if found.state is ReceiptState.FLAGGED:
                routing.withdraw(draft, found, stored("the author dismissed it"))
            return Dismissed.ENTRY
        draft.put(replace(found, dismissed=True))
        if isinstance(found, Notice):  # the same words are shown only once
            for twin in [each for each in draft.find(Notice, newest=True, limit=50) if each.body == found.body]:
                draft.put(replace(twin, dismissed=True))
        return Dismissed.CHAIN if isinstance(found, Chain) else Dismissed.MESSAGE

    return workspace.write(change)


def _lookup(snapshot: Snapshot, id: str) -> Task | Chain | Receipt | Notice:
    typed = fold(id.strip())
    settled = (ReceiptState.FLAGGED, ReceiptState.NOTED, ReceiptState.WITHDRAWN)
    found: list[Task | Chain | Receipt | Notice] = [
        *(task for task in snapshot.starting(Task, typed) if task.state in (State.FAILED, State.CANCELLED)),
        *(chain for chain in snapshot.starting(Chain, typed) if chain.state is ChainState.STOPPED),
        *(entry for entry in snapshot.starting(Receipt, typed) if entry.state in settled),
        *snapshot.starting(Notice, typed),
    ]
    found = [record for record in found if record.id == typed] or found
    if not typed or len(found) != 1:
        shown = one_line(id, 40)
        raise BadInput(later("`{id}` is not one failed task, stopped chain, flagged entry or message.", id=shown))
    return found[0]


def words_of(snapshot: Snapshot, entry: Receipt) -> str:
    """The flagged entry as it was written. Its receipt may hold only the start."""
    if entry.body.endswith("…"):
        for written in inbox_file.parse(inbox_file.readable(intake.text_of(snapshot), ())):
            if fingerprint(written.same) == entry.entry:
                return written.text
    return entry.body


def correct(workspace: Workspace, id: str, text: str) -> list[Receipt]:
    """Send these words in place of a flagged entry. If they are refused too, it stays flagged."""
    workspace.actor.must_be_author_to_answer()
    workspace.refuse_secrets_and_names(text, "the entry")
    new = new_id()

    def change(draft: Draft) -> None:
        if draft.get(Receipt, new):
            return
        flagged = draft.get(Receipt, id)
        if flagged is None or flagged.state is not ReceiptState.FLAGGED:
            raise BadInput(later("That entry has been settled already."))
        routing.withdraw(draft, flagged, stored("the author corrected it"))
        intake.say(draft, text, id=new)

    workspace.write(change)
    with workspace.read() as snapshot:
        return entry_attachments.receipts_with(snapshot, new)
