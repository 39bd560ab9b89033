"""Which messages of a pasted plan may be only its prose. The author is asked before they run."""

from collections.abc import Sequence

from covey.protocol.formats.outline import BlockKind
from covey.protocol.inbox import addressing
from covey.protocol.inbox.changes import InboxChanges
from covey.protocol.inbox.delivery import InboxMessage
from covey.protocol.team.team import Team

_FINISHED_PLAN = 3
"""With so many finished items and no empty box, a document is a record of what was done."""


def among(messages: Sequence[InboxMessage], changes: InboxChanges, team: Team) -> list[InboxMessage]:
    """A plan has headings of its own and finished items. If it has empty boxes, those say what is left to do."""
    known = {"", *changes.known_headings}
    pasted = {entry.first: entry for entry in changes.new if entry.heading not in known}
    if not any(entry.first in pasted for entry in changes.finished):
        return []
    unaddressed = [message for message in messages if not addressing.address(message.text, team).to]
    if not any(entry.has_open_box for entry in changes.new):
        is_record = len(changes.finished) >= _FINISHED_PLAN and len(unaddressed) == len(messages)
        return unaddressed if is_record else []
    checklists = {entry.heading for entry in pasted.values() if entry.has_open_box or entry.is_ticked}
    lead_ins = {entry.parent for entry in pasted.values() if entry.has_open_box}
    work = {
        line
        for line, entry in pasted.items()
        if line in lead_ins or "[ ]" in entry.text or (entry.kind is BlockKind.ITEM and entry.heading in checklists)
    }
    return [message for message in unaddressed if message.line in pasted and message.line not in work]
