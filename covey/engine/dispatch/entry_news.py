"""What a dispatcher says about the entries that were saved or pushed while it runs."""

from collections.abc import Callable

from covey.engine.workspace import Workspace
from covey.protocol.inbox import receipt_lines
from covey.protocol.inbox.receipt import Receipt
from covey.protocol.turns.turn import open_turns


class EntryNews:
    def __init__(self, workspace: Workspace, say: Callable[[str], None]) -> None:
        self._workspace = workspace
        self._say = say
        self._from_start = workspace.pickup.inbox_news
        """About a save that was committed as the dispatcher started."""
        workspace.pickup.inbox_news = []
        with workspace.read() as snapshot:
            self._told_until = snapshot.last_seq(Receipt)

    def tell(self) -> None:
        with self._workspace.read() as snapshot:
            is_busy = bool(open_turns(snapshot))  # an idle dispatcher lists flagged entries among the needs
            lines = receipt_lines.since(snapshot, self._told_until, with_flagged=is_busy)
            self._told_until = snapshot.last_seq(Receipt)
        for line in (*self._from_start, *lines):
            self._say(line)
        self._from_start = []
