"""Entries that are changed, typed further or deleted after they were taken in. `entry` is always a fingerprint."""

from datetime import timedelta

from covey.protocol.formats import finished
from covey.protocol.formats.outline import BOX, BULLET
from covey.protocol.inbox.entries import sameness
from covey.protocol.inbox.receipt import Receipt, ReceiptState
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks.task import State, Task
from covey.protocol.turns.turn import Turn

UNDELIVERED = (ReceiptState.WAITING, ReceiptState.TRIAGE, ReceiptState.FLAGGED)
TYPING = timedelta(minutes=2)
"""An entry that grows within this time was only half typed when it was taken in."""


def receipts_of(snapshot: Snapshot, entry: str) -> list[Receipt]:
    """The newest first."""
    return list(snapshot.find(Receipt, key=f"entry:{entry}", newest=True, limit=20))


def was_delivered(snapshot: Snapshot, entry: str) -> bool:
    """Whether the last entry with these words went to somebody."""
    last = snapshot.find(Receipt, key=f"entry:{entry}", newest=True, limit=1)
    return any(receipt.state not in (ReceiptState.WITHDRAWN, ReceiptState.FLAGGED) for receipt in last)


def may_be_read(snapshot: Snapshot, entry: str, withdrawn: list[Receipt]) -> bool:
    """Whether a role may know the words of an entry that is still being typed."""
    return any(
        each.state is ReceiptState.WAITING
        or (each.state in (ReceiptState.READ, ReceiptState.TASK) and each not in withdrawn)
        for each in receipts_of(snapshot, entry)
        if snapshot.now - each.created < TYPING
    )


def pending(snapshot: Snapshot, entry: str, remaining: int = 0, *, growing: bool = False) -> list[Receipt]:
    """The undelivered receipts of an entry that left the file, where `remaining` others still have its words."""
    found: dict[tuple[str, str], list[Receipt]] = {}
    for receipt in receipts_of(snapshot, entry):
        task = snapshot.get(Task, receipt.task) if receipt.state is ReceiptState.TASK else None
        unstarted = task and task.state is State.OPEN and not task.turn
        turn = snapshot.get(Turn, task.turn) if task and task.state is State.IN_PROGRESS else None
        premature = growing and turn and not turn.renewed and snapshot.now - receipt.created < TYPING
        if receipt.state in UNDELIVERED or unstarted or premature:
            found.setdefault((receipt.to, sameness(receipt.body)), []).append(receipt)
    return [receipts[0] for receipts in found.values() if len(receipts) > remaining]


def ours(receipts: list[Receipt], origin: str) -> list[Receipt]:
    """Those that an edit in this checkout can withdraw. Any edit can withdraw what nobody could take."""
    return [
        each
        for each in receipts
        if (each.state is ReceiptState.FLAGGED and not each.is_held) or (origin and each.origin == origin)
    ]


def added_lines(old: str, new: str) -> str | None:
    """What `new` adds to `old`, if lines were only added, deleted or ticked, or sub-items changed; else `None`."""
    old_first, *old_lines = old.split("\n")
    new_first, *new_lines = new.split("\n")
    if sameness(old_first) != sameness(new_first):
        return None
    known = open_lines(old)
    kept = {line_key(line) for line in new_lines}
    ticked = {line.strip() for line in old_lines if _is_finished(line)}
    added = []
    is_open = False
    for line in new_lines:
        is_new = line_key(line) not in known and line.strip() not in ticked and not _is_finished(line)
        is_open = (is_new and bool(line.strip())) or (is_open and not line.strip())
        if is_open:
            added.append(line)
    if new.startswith(f"{old}\n"):
        tail = new[len(old) :].strip("\n")
        return tail.strip() if added else ""
    has_lost_text = any(line.strip() and line_key(line) not in kept for line in old_lines)
    if added and has_lost_text and not BULLET.match(added[0]):
        return None
    return "\n".join(added).strip()


def open_lines(text: str) -> set[str]:
    return {line_key(line) for line in text.split("\n") if not _is_finished(line)} - {""}


def _is_finished(line: str) -> bool:
    bullet = BULLET.match(line)
    return bool(bullet and finished.is_marked(line[bullet.end() :]))


def line_key(line: str) -> str:
    """What makes two lines the same one, wherever they stand."""
    bullet = BULLET.match(line)
    box = BOX.match(line, bullet.end()) if bullet else None
    start = box or bullet
    return sameness(line[start.end() if start else 0 :].replace("\\", ""))
