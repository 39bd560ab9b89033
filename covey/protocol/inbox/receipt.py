"""The receipt of one inbox entry for one addressee."""

from enum import StrEnum
from hashlib import blake2s

from covey.protocol.formats.text import fold
from covey.protocol.layout import AUTHOR, LEDGER
from covey.protocol.record import Facets, Record
from covey.translation import _, pgettext, restated, restated_quoting

HELD = "held"
"""The key of the receipts that wait as possible answers."""
PASTE = "paste"
"""Stands for the fingerprint in the receipt of a paste that waits."""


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
    """It waits for the author: nobody can take it as it is addressed, or it may be the answer to a question."""
    WITHDRAWN = "withdrawn"


def fingerprint(same: str) -> str:
    """Of an entry's `same`."""
    return blake2s(same.encode(errors="replace"), digest_size=8).hexdigest()


def sentence(remark: str) -> str:
    """A receipt's remark that can stand alone."""
    return remark[:1].upper() + remark[1:] + ("" if remark.endswith((".", "?")) else ".") if remark else ""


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
    offered_to: str = ""
    """The task whose question it may answer."""
    dismissed: bool = False
    """It is a role's message, and the author has marked it as read."""

    folder = f"{LEDGER}/inbox"

    @property
    def is_held(self) -> bool:
        """Whether it waits for the author to say if it is an answer."""
        return self.state is ReceiptState.FLAGGED and bool(self.offered_to)

    def facets(self) -> Facets:
        keys = [f"entry:{self.entry}"]
        if self.conversation:
            keys.append(f"conversation:{self.conversation}")
        if self.task:
            keys.append(f"task:{self.task}")
        if self.offered_to:
            keys.append(f"offer:{self.offered_to}")
        if self.is_held:
            keys.append(HELD)
        return Facets(self.state, fold(self.to), title=self.body[:200], keys=tuple(keys))


_QUOTING = (
    "if it answers {role}'s question “{question}”, write `{task}:` alone",
    "to answer a question, start with its task's id ({ids})",
    "There is no role `{typed}`.",
    "there is no role `{typed}`",
    "Did you mean {names}?",
    "The roles are: {names}.",
)
"""The remarks whose values a receipt does not hold, as they are marked where they are made."""


def with_quoting_restated(remark: str) -> str:
    for quoting in _QUOTING:
        remark = restated_quoting(remark, quoting)
    return remark


def remark_of(entry: Receipt) -> str:
    return with_quoting_restated(restated(entry.remark, task=entry.task or entry.offered_to, role=entry.to))


def fate(entry: Receipt) -> str:
    """What became of an entry, as part of a sentence."""
    remark = remark_of(entry)
    if entry.is_held:
        return _("held for {to}. {remark}").format(to=entry.to, remark=remark)
    text = {
        ReceiptState.WAITING: _("waiting for {to}").format(to=entry.to),
        ReceiptState.TRIAGE: _("waiting for the triage of {to}").format(to=entry.to),
        ReceiptState.READ: _("read by {to} in turn {turn}").format(to=entry.to, turn=entry.turn),
        ReceiptState.TASK: _("became task {task} of {to}").format(task=entry.task, to=entry.to),
        ReceiptState.ANSWERED: _("taken by task {task}").format(task=entry.task)
        if entry.task
        else _("answered by {to}").format(to=entry.to),
        ReceiptState.NOTED: _("noted for {to}").format(to=entry.to) if entry.to else pgettext("entry", "noted"),
        ReceiptState.FLAGGED: pgettext("entry", "flagged"),
        ReceiptState.WITHDRAWN: pgettext("entry", "withdrawn"),
    }[entry.state]
    return f"{text}: {remark}" if remark and entry.state is not ReceiptState.READ else text
