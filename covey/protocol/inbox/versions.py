"""One version of the inbox, with its entries gathered into what is delivered together."""

import re
from collections.abc import Collection, Sequence
from datetime import timedelta
from functools import cached_property, partial
from itertools import pairwise

from covey.protocol.formats.outline import BlockKind
from covey.protocol.inbox import addressing, edited_entries, task_answers
from covey.protocol.inbox.entries import InboxEntry, Tie, announces
from covey.protocol.inbox.receipt import fingerprint
from covey.protocol.snapshot import Snapshot

_STILL_WRITING = timedelta(hours=1)
"""So long after a paragraph that ends in a colon was delivered, an item that is added below still belongs to it."""


class InboxVersion:
    def __init__(self, snapshot: Snapshot, entries: Sequence[InboxEntry], new: Collection[InboxEntry] = ()) -> None:
        """`new` are the entries that have not been taken in."""
        self._snapshot = snapshot
        self.entries = entries
        self._new = {entry.first for entry in new}
        self._roots: dict[int, InboxEntry] = {}

    @cached_property
    def _at(self) -> dict[int, InboxEntry]:
        return {entry.first: entry for entry in self.entries}

    @cached_property
    def _children(self) -> dict[int, list[InboxEntry]]:
        children: dict[int, list[InboxEntry]] = {}
        for entry in self.entries:
            if entry.parent:
                children.setdefault(entry.parent, []).append(entry)
        return children

    @cached_property
    def _lone_code(self) -> dict[int, InboxEntry]:
        return {
            below.first: code
            for code, below in pairwise(self.entries)
            if code.kind is BlockKind.CODE and not (code.parent or code.is_finished) and code.heading == below.heading
        }

    def lone_code_above(self, line: int) -> InboxEntry | None:
        """The code right above the entry in this line, if it belongs to no other."""
        return self._lone_code.get(line)

    def parent(self, entry: InboxEntry) -> InboxEntry | None:
        return self._at.get(entry.parent)

    def children(self, entry: InboxEntry) -> list[InboxEntry]:
        return self._children.get(entry.first, [])

    def root(self, entry: InboxEntry) -> InboxEntry:
        """The entry that this one is delivered with, which is itself if it stands alone."""
        way = []
        while entry.first not in self._roots and entry.parent and not self._stands_alone(entry):
            way.append(entry)
            entry = self._at[entry.parent]
        root = self._roots.get(entry.first, entry)
        self._roots.update((each.first, root) for each in way)
        return root

    def _stands_alone(self, entry: InboxEntry) -> bool:
        snapshot = self._snapshot
        parent = self._at[entry.parent]
        is_new = entry.first in self._new
        if not is_new and edited_entries.receipts_of(snapshot, fingerprint(entry.same)):
            return True
        if entry.kind in (BlockKind.ITEM, BlockKind.PARAGRAPH):
            names_task = partial(task_answers.addressed_task, snapshot)
            if addressing.breaks_off(entry.text.partition("\n")[0], parent.text, snapshot.team, names_task):
                return True
        if not is_new or parent.first in self._new or entry.kind not in (BlockKind.ITEM, BlockKind.PARAGRAPH):
            return False
        if parent.is_finished:
            return True
        return (entry.tie is Tie.LISTED or announces(parent.text)) and not self._is_being_continued(parent)

    def _is_being_continued(self, lead_in: InboxEntry) -> bool:
        earlier = [child for child in self.children(lead_in) if child.first not in self._new]
        last = edited_entries.receipts_of(self._snapshot, fingerprint(earlier[-1].same)) if earlier else []
        receipts = edited_entries.receipts_of(self._snapshot, fingerprint(lead_in.same))
        if last and receipts and (last[0].to, last[0].origin) != (receipts[0].to, receipts[0].origin):
            return False  # an entry from elsewhere has ended the list
        return announces(lead_in.text) and any(self._snapshot.now - each.created < _STILL_WRITING for each in receipts)

    def members(self, root: InboxEntry) -> list[InboxEntry]:
        """The root and all that is delivered with it, in the file's order."""
        found = [root]
        for entry in found:
            found += [child for child in self.children(entry) if self.root(child).first == root.first]
        return sorted(found, key=lambda entry: entry.first)


def joined(entries: Sequence[InboxEntry]) -> str:
    """The entries as one text. All items but a first have their bullets."""
    text = ""
    last = 0
    for entry in entries:
        words = entry.text
        if entry.kind is BlockKind.ITEM and text:
            words = "- " + re.sub(r"\n(?=.)", "\n  ", words)
        if text:
            text += "\n" if entry.first == last + 1 else "\n\n"
        text += words
        last = entry.last
    return text
