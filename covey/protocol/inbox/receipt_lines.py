"""Who got the entries that were typed into the file, for whichever process has taken them in."""

from covey.protocol.formats.text import one_line
from covey.protocol.inbox.receipt import Receipt, ReceiptState, fate
from covey.protocol.layout import AUTHOR, INBOX
from covey.protocol.snapshot import Snapshot

_MOST = 25


def line(receipt: Receipt) -> str:
    return f"{INBOX}: “{one_line(receipt.body, 50)}”: {fate(receipt)}"


def since(snapshot: Snapshot, seq: int, *, with_flagged: bool) -> list[str]:
    """Who got each of the author's entries whose receipt came after `seq`."""
    count = snapshot.last_seq(Receipt) - seq
    if count <= 0:
        return []
    latest = list(snapshot.find(Receipt, newest=True, limit=min(count, _MOST)))
    typed = [each for each in reversed(latest) if each.by == AUTHOR and not (each.copy or each.conversation)]
    lines = [
        line(each)
        for each in typed
        if (each.entry or each.origin) and (with_flagged or each.state is not ReceiptState.FLAGGED)
    ]
    return [*lines, f"`covey inbox --all` shows {count - _MOST:,} more."] if count > _MOST else lines
