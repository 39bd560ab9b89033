"""Entries that are changed, typed further or deleted after they were taken in."""

from datetime import timedelta

from covey.protocol.formats.text import one_line
from covey.protocol.inbox import inbox_file
from covey.protocol.inbox.inbox_file import InboxEntry
from covey.protocol.inbox.receipt import Receipt, ReceiptState, fingerprint
from covey.protocol.snapshot import Draft
from covey.protocol.tasks.task import State, Task
from covey.protocol.team.team import Team
from covey.protocol.turns.turn import Turn

UNDELIVERED = (ReceiptState.WAITING, ReceiptState.TRIAGE, ReceiptState.FLAGGED)
TYPING = timedelta(minutes=2)
"""An entry that grows within this time was only half typed when it was taken in."""


def may_be_read(draft: Draft, entry: InboxEntry, withdrawn: list[Receipt]) -> bool:
    """Whether a role may know the words of an entry that is still being typed."""
    receipts = draft.find(Receipt, key=f"entry:{fingerprint(entry)}", newest=True, limit=20)
    return any(
        each.state is ReceiptState.WAITING
        or (each.state in (ReceiptState.READ, ReceiptState.TASK) and each not in withdrawn)
        for each in receipts
        if draft.now - each.created < TYPING
    )


def unsaid(entry: InboxEntry, outlived: list[InboxEntry], half: InboxEntry | None, team: Team) -> list[str]:
    """The messages of a new entry. Lines added below one that has been delivered do not repeat it."""
    old = next((old for old in outlived if entry.text.startswith(old.text + "\n")), None)
    if old is None:
        said = inbox_file.messages(entry, team)
        if half is None or inbox_file.is_go(inbox_file.address(entry.text, team).text):
            return said
        *sent, begun = inbox_file.messages(half, team)
        first, *rest = said[len(sent) :] or said
        start = one_line(inbox_file.address(begun, team).text)
        whole = f"{first}\n\n(This completes “{start}”, which was saved half typed. It is one order, not two.)"
        return [*(said[: len(sent)] if half not in outlived else ()), whole, *rest]
    first, *rest = inbox_file.messages(entry._replace(text=entry.text[len(old.text) :].strip()), team)
    if not inbox_file.address(first, team).to:
        earlier = inbox_file.address(inbox_file.messages(old, team)[-1], team)
        names = "".join(f"@{name} " for name in earlier.to)
        first = f"{names}{first}\n\n(Written below an entry that was delivered before: {one_line(earlier.text)})"
    return [first, *rest]


def pending(draft: Draft, entry: InboxEntry, remaining: int, *, growing: bool) -> list[Receipt]:
    """The undelivered receipts of an entry that left the file, where `remaining` others still have its words."""
    found: dict[str, list[Receipt]] = {}
    for receipt in draft.find(Receipt, key=f"entry:{fingerprint(entry)}", newest=True, limit=20):
        task = draft.get(Task, receipt.task) if receipt.state is ReceiptState.TASK else None
        unstarted = task and task.state is State.OPEN and not task.turn
        turn = draft.get(Turn, task.turn) if task and task.state is State.IN_PROGRESS else None
        premature = growing and turn and not turn.renewed and draft.now - receipt.created < TYPING
        if receipt.state in UNDELIVERED or unstarted or premature:
            found.setdefault(receipt.to, []).append(receipt)
    return [receipts[0] for receipts in found.values() if len(receipts) > remaining]
