"""The receipt of one inbox entry for one addressee."""

from enum import StrEnum
from hashlib import blake2s

from covey.protocol.formats.text import fold
from covey.protocol.inbox.inbox_file import InboxEntry
from covey.protocol.layout import AUTHOR, LEDGER
from covey.protocol.record import Facets, Record


class ReceiptState(StrEnum):
    WAITING = "waiting"
    TRIAGE = "triage"
    READ = "read"
    TASK = "task"
    ANSWERED = "answered"
    """Triage replied, or the entry answered a task's question."""
    NOTED = "noted"
    """It needed no run."""
    FLAGGED = "flagged"
    """Nobody can take it as it is addressed."""
    WITHDRAWN = "withdrawn"


def fingerprint(entry: InboxEntry) -> str:
    return blake2s(entry.same.encode(errors="replace"), digest_size=8).hexdigest()


class Receipt(Record, frozen=True, kw_only=True):
    to: str = ""
    by: str = AUTHOR
    state: ReceiptState = ReceiptState.WAITING
    entry: str = ""
    """The fingerprint of the entry's text."""
    origin: str = ""
    """The checkout where it was typed: the only one that can change or withdraw it."""
    copy: bool = False
    """Shown to whoever is mid-turn, while the lead handles it."""
    task: str = ""
    """The task that it became, or in whose turn it arrived."""
    turn: str = ""
    remark: str = ""
    conversation: str = ""
    """Set if it was written in a chat and not in the file."""

    folder = f"{LEDGER}/inbox"

    def facets(self) -> Facets:
        keys = [f"entry:{self.entry}"]
        if self.conversation:
            keys.append(f"conversation:{self.conversation}")
        if self.task:
            keys.append(f"task:{self.task}")
        return Facets(self.state, fold(self.to), title=self.body[:200], keys=tuple(keys))
