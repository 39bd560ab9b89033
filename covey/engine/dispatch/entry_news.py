"""What a dispatcher says about the entries that were saved or pushed while it runs."""

from collections.abc import Callable

from covey.engine.workspace import Workspace
from covey.protocol.formats.text import one_line
from covey.protocol.inbox.receipt import Receipt, ReceiptState, fate
from covey.protocol.layout import AUTHOR, INBOX
from covey.protocol.snapshot import Snapshot

_MOST = 25


class EntryNews:
    def __init__(self, workspace: Workspace, say: Callable[[str], None]) -> None:
        self._workspace = workspace
        self._say = say
        with workspace.read() as snapshot:
            self._told_until = snapshot.last_seq(Receipt)

    def tell(self) -> None:
        with self._workspace.read() as snapshot:
            lines = _since(snapshot, self._told_until)
            self._told_until = snapshot.last_seq(Receipt)
        for line in lines:
            self._say(line)


def _since(snapshot: Snapshot, seq: int) -> list[str]:
    """Who got each of the author's entries whose receipt came after `seq`. What is flagged is among the needs."""
    count = snapshot.last_seq(Receipt) - seq
    if count <= 0:
        return []
    latest = list(snapshot.find(Receipt, newest=True, limit=min(count, _MOST)))
    typed = [each for each in reversed(latest) if each.by == AUTHOR and not (each.copy or each.conversation)]
    lines = [
        f"{INBOX}: “{one_line(each.body, 50)}”: {fate(each)}"
        for each in typed
        if (each.entry or each.origin) and each.state is not ReceiptState.FLAGGED
    ]
    return [*lines, f"`covey inbox --all` shows {count - _MOST:,} more."] if count > _MOST else lines
