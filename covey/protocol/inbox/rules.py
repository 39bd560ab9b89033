"""The inbox's part of every transaction. Most have nothing for it to do, and then its modules are not even loaded."""

from contextlib import suppress

from covey.errors import BadFile
from covey.protocol.formats.text import decode_leniently
from covey.protocol.inbox.receipt import HELD, PASTE, Receipt, ReceiptState
from covey.protocol.layout import INBOX, TAKEN
from covey.protocol.snapshot import Draft, Snapshot


def apply_rules(draft: Draft) -> None:
    if _has_open_receipts(draft) or _may_have_changed(draft):
        from covey.protocol.inbox import intake

        intake.apply_rules(draft)


def _has_open_receipts(snapshot: Snapshot) -> bool:
    return bool(
        snapshot.count(Receipt, state=(ReceiptState.WAITING, ReceiptState.TRIAGE))
        or snapshot.count(Receipt, key=HELD)
        or snapshot.count(Receipt, key=f"entry:{PASTE}")
    )


def _may_have_changed(snapshot: Snapshot) -> bool:
    """covey has no copy of the inbox until its first entry."""
    inbox = snapshot.read(INBOX)
    taken = snapshot.read(TAKEN)
    if inbox is None or inbox == taken:
        return False
    if taken is None:
        from covey.protocol.inbox import entries

        with suppress(BadFile):
            return bool(entries.parse(decode_leniently(inbox, INBOX)))
    return True
