"""What became of the inbox's entries."""

from covey.operations import wording
from covey.operations.views.spans import Span, message, table
from covey.protocol.formats.text import one_line
from covey.protocol.inbox.receipt import Receipt


def listing(receipts: list[Receipt]) -> list[Span]:
    rows = [(receipt.id, one_line(receipt.body, 48), wording.receipt(receipt)) for receipt in receipts]
    return table(rows) or [message("No entry has been taken in yet.")]
