"""What a new version of the inbox brings: messages to deliver, and earlier ones to withdraw or to put back."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from msgspec.structs import replace

from covey.protocol.formats.finished import heads_finished_work
from covey.protocol.formats.outline import BlockKind
from covey.protocol.formats.text import one_line
from covey.protocol.inbox import addressing, delivery, edited_entries, inbox_file
from covey.protocol.inbox.delivery import InboxMessage
from covey.protocol.inbox.entries import InboxEntry, Tie, announces, is_go, sameness
from covey.protocol.inbox.receipt import Receipt, ReceiptState, fingerprint
from covey.protocol.inbox.versions import InboxVersion, joined
from covey.protocol.snapshot import Snapshot

_MANY = 20
_MOST_PAIRS = 10_000


def _first_line(entry: InboxEntry) -> str:
    return sameness(entry.text.partition("\n")[0])


class InboxChanges:
    """Writes nothing. `origin` is the checkout of the save, and `held` has its entries that wait in a paste."""

    def __init__(
        self,
        snapshot: Snapshot,
        before: Sequence[InboxEntry],
        now: Sequence[InboxEntry],
        origin: str,
        held: Collection[str],
    ) -> None:
        self._snapshot = snapshot
        self._origin = origin
        self._held = held
        self.gone = inbox_file.without(before, now)
        self.new = inbox_file.without(now, before)
        self._earlier = _twins(before, now)
        """For the first line of each entry that stays, that entry as it was."""
        self._headings = {entry.heading for entry in now}
        self._fresh = {entry.first: entry for entry in now if entry.first not in self._earlier or self._reopened(entry)}
        self._before = InboxVersion(snapshot, before)
        self._now = InboxVersion(snapshot, now, self._fresh.values())
        self._remaining = Counter(entry.same for entry in now if not entry.is_finished)
        self._outlived: dict[int, InboxEntry] = {}
        """For a new entry's line, the delivered entry that it was made from."""
        self._half_read: dict[int, InboxEntry] = {}
        self._replaced: set[int] = set()
        """The first lines, as they were, of the entries whose parts are delivered anew."""
        self._standing: set[str] = set()
        """Messages of changed entries that have reached their roles."""
        self._moved_lines: set[str] = set()
        """The lines of delivered entries that are gone. Under another entry, or on their own, they are no news."""
        self.withdrawn: dict[str, Receipt] = {}
        self.left_paste: set[str] = set()
        self.restored: list[InboxEntry] = []
        """Undelivered entries that were dropped by a buffer that never had them."""
        self.finished: list[InboxEntry] = []
        self.lone_code: list[InboxEntry] = []
        self.faulty: list[InboxEntry] = []
        self.is_rewording = self._is_rewording()
        """Many entries were changed in place, as by search and replace. None of them is withdrawn yet."""
        self.known_headings = {entry.heading for entry in before}
        self._last_old = max(self._earlier, default=0)
        if not self.is_rewording:
            self._withdraw()
        self.messages = list(self._messages())

    def _reopened(self, entry: InboxEntry) -> bool:
        """Its tick was removed, or it was moved away from a heading such as `Done`. Losing its heading is neither."""
        was = self._earlier[entry.first]
        if entry.is_finished or not was.is_finished:
            return False
        was_moved = was.heading != entry.heading and was.heading in self._headings
        is_meant = was.is_ticked or was_moved or (entry.has_open_box and not was.has_open_box)
        return is_meant and not edited_entries.was_delivered(self._snapshot, fingerprint(entry.same))

    def _is_rewording(self) -> bool:
        if len(self.gone) != len(self.new) or len(self.gone) <= _MANY or self._held:
            return False
        pairs = zip(self.gone[:_MANY], self.new[:_MANY], strict=True)
        sample = [(set(old.same.split()), set(new.same.split())) for old, new in pairs]
        return all(2 * len(old & new) >= min(len(old), len(new)) for old, new in sample)

    def _withdraw(self) -> None:
        by_first_line = {_first_line(entry): entry for entry in reversed(self.new)} if self.gone else {}
        is_few = len(self.gone) * len(self.new) <= _MOST_PAIRS
        for entry in self.gone:
            longer = next((new for new in self.new if inbox_file.grows_into(entry, new)), None) if is_few else None
            self._left(entry, longer, by_first_line.get(_first_line(entry)))
        for entry in self._now.entries:
            was = self._earlier.get(entry.first)
            if was and entry.is_finished and not was.is_finished:
                self._take_back(self._before.root(was))
            elif entry.parent and entry.first in self._fresh and not self._is_finished(entry):
                continued = self._earlier.get(self._now.root(entry).first)
                if continued:
                    self._take_back(continued, is_staying=True)

    def _left(self, entry: InboxEntry, longer: InboxEntry | None, edited: InboxEntry | None) -> None:
        root = self._before.root(entry)
        if root != entry:
            is_replaced = self._take_back(root, is_staying=self._remaining[root.same] > 0)
        else:
            self._replaced.add(entry.first)
            key = fingerprint(entry.same)
            pending = edited_entries.pending(self._snapshot, key, self._remaining[entry.same], growing=bool(longer))
            ours = edited_entries.ours(pending, self._origin)
            if longer and edited_entries.may_be_read(self._snapshot, key, ours):
                self._half_read[longer.first] = entry
            is_replaced = self._take_back(entry, ours)
            if not is_replaced and (longer or edited) and not entry.is_finished:
                self._replaced.discard(entry.first)
            if self._origin and len(ours) < len(pending) and not ((longer or edited) and not ours):
                self.restored += self._before.members(entry)
        if not (is_replaced or entry.is_finished):
            self._moved_lines |= edited_entries.open_lines(entry.text)
        successor = longer or edited
        if successor and not is_replaced:
            self._outlived.setdefault(successor.first, entry)

    def _take_back(self, root: InboxEntry, ours: list[Receipt] | None = None, *, is_staying: bool = False) -> bool:
        """Withdraw what has not been delivered of an entry. Returns whether there was any."""
        key = fingerprint(root.same)
        members = self._before.members(root)
        if ours is None:
            twins = max(0, self._remaining[root.same] - int(is_staying))
            ours = edited_entries.ours(edited_entries.pending(self._snapshot, key, twins), self._origin)
        if len(members) > 1:  # an earlier version of covey may have read them as one entry
            together = fingerprint(" ".join(member.same for member in members))
            ours = ours + edited_entries.ours(edited_entries.pending(self._snapshot, together), self._origin)
        self.withdrawn.update((receipt.id, receipt) for receipt in ours)
        if key in self._held:
            self.left_paste.add(key)
        elif "\n" in root.text:
            self._note_what_stands(root, key)
        if ours or key in self._held:
            self._replaced.add(root.first)
        return bool(ours) or key in self._held

    def _note_what_stands(self, entry: InboxEntry, key: str) -> None:
        """Of an entry with lines for several roles, mending one line does not repeat the others."""
        messages = delivery.messages_of(self._snapshot, InboxMessage(entry.text))
        if len(messages) < 2:
            return
        receipts = edited_entries.receipts_of(self._snapshot, key)
        over = (ReceiptState.WITHDRAWN, ReceiptState.FLAGGED)
        standing = [each for each in receipts if each.id not in self.withdrawn and each.state not in over]
        for message in messages:
            words = sameness(addressing.address(message.text, self._snapshot.team).text)
            if any(words in sameness(receipt.body) for receipt in standing):
                self._standing.add(sameness(message.text))

    def _is_finished(self, entry: InboxEntry) -> bool:
        if entry.is_ticked or entry.first not in self._fresh:
            return entry.is_finished
        parent = self._now.parent(entry)
        if parent is None or parent.first not in self._fresh:
            return entry.is_finished and not self._is_typed_at_the_end(entry)
        if not parent.is_finished:
            return entry.is_finished
        if not self._is_finished(parent):
            return False
        return self._now.root(entry) != entry if entry.tie is Tie.RUNS_ON else entry.is_finished

    def _is_typed_at_the_end(self, entry: InboxEntry) -> bool:
        """The end of the file is where orders are typed, even if an earlier paste has left a `Done` heading there."""
        listed = [child for child in self._now.children(entry) if child.tie is Tie.LISTED]
        if listed and (all(child.is_ticked for child in listed) or heads_finished_work(entry.text)):
            return False
        if entry.tie is Tie.PART or entry.heading not in self.known_headings:
            return False
        mends_an_order = bool(self.withdrawn) and any(old.first == entry.first for old in self.gone)
        return entry.first > self._last_old or mends_an_order

    def _is_due(self, entry: InboxEntry) -> bool:
        """Whether it is new, or a part of an entry that is delivered anew."""
        if entry.first in self._fresh:
            return True
        was = self._earlier[entry.first]
        if was.kind is BlockKind.CODE and not was.parent:  # code that had no entry above it may have one now
            return entry.parent in self._fresh and entry.parent not in self._outlived
        if not (self._replaced or was.is_finished) or entry.is_finished:
            return False
        if was.is_finished:
            return entry.parent > 0 and self._is_reopened_part(entry)
        root = self._before.root(was)
        if root.first not in self._replaced:
            return False
        key = fingerprint(root.same)
        was_withdrawn = key in self.left_paste or any(each.entry == key for each in self.withdrawn.values())
        return was_withdrawn or (root != was and self._now.root(entry).first in self._fresh)

    def _is_reopened_part(self, entry: InboxEntry) -> bool:
        root = self._now.root(entry)
        return root.first in self._fresh and root.first in self._earlier

    def _prose_above_finished_items(self) -> set[int]:
        """In a pasted section whose items are all finished, the lines of the paragraphs that introduce them."""
        found: set[int] = set()
        pasted = (entry for entry in self.new if entry.heading not in self.known_headings and entry.heading)
        for _, grouped in groupby(pasted, key=lambda entry: entry.heading):
            section = list(grouped)
            items = [entry for entry in section if entry.kind is BlockKind.ITEM]
            if len(items) > 1 and all(item.is_finished for item in items):
                prose = [entry for entry in section if entry.first < items[0].first]
                if not any(addressing.address(entry.text, self._snapshot.team).to for entry in prose):
                    found.update(entry.first for entry in prose)
        return found

    def _messages(self) -> Iterator[InboxMessage]:
        groups: dict[int, list[InboxEntry]] = {}
        described = self._prose_above_finished_items()
        for entry in self._now.entries:
            if not self._is_due(entry):
                continue
            if inbox_file.fault(entry):
                self.faulty.append(entry)
            elif not (self._is_finished(entry) or entry.first in described):
                groups.setdefault(self._now.root(entry).first, []).append(entry)
            elif entry.kind is not BlockKind.CODE and entry.first not in self._outlived:
                self.finished.append(entry)
        for line, entries in groups.items():
            code = self._now.lone_code_above(line) if line == entries[0].first else None
            for message in self._of_group(entries):
                if self._standing and sameness(message.text) in self._standing:
                    continue
                if code and not inbox_file.fault(code):
                    self.lone_code = [each for each in self.lone_code if each != code]
                    yield replace(message, context=f"{message.context}\n{addressing.below_code(code.text)}".strip())
                else:
                    yield message

    def _of_group(self, entries: list[InboxEntry]) -> list[InboxMessage]:
        team = self._snapshot.team
        first = entries[0]
        root = self._now.root(first)
        whole = InboxMessage(joined(entries), entry=fingerprint(first.same), line=first.first)
        old = self._outlived.get(first.first)
        added = edited_entries.added_lines(old.text, first.text) if old else None
        if len(entries) == 1 and self._was_only_moved(first.text if added is None else added):
            return []
        if old and added is not None:
            text = joined([replace(first, text=added), *entries[1:]]).strip()
            return self._addition(replace(whole, text=text), root if root != first else old) if text else []
        if root.kind is BlockKind.CODE and len(entries) == 1:
            self.lone_code.append(first)
            return []
        if root != first:
            return self._addition(whole, root)
        parent = self._now.parent(first)
        if parent and (first.tie is Tie.PART or (announces(parent.text) and parent.first in self._fresh)):
            whole = replace(whole, context=addressing.below(parent.text))
        if len(entries) == 1 and self._now.children(first) and addressing.is_only_lead_in(first.text, team):
            return []
        said = delivery.messages_of(self._snapshot, whole)
        half = self._half_read.get(first.first)
        if half is None or not said or is_go(addressing.address(first.text, team).text):
            return said
        *sent, begun = delivery.messages_of(self._snapshot, InboxMessage(half.text))
        completed, *rest = said[len(sent) :] or said
        start = one_line(addressing.address(begun.text, team).text)
        remark = f"(This completes “{start}”, which was saved half typed. It is one order, not two.)"
        return [*(() if old else said[: len(sent)]), replace(completed, context=remark), *rest]

    def _was_only_moved(self, text: str) -> bool:
        return bool(self._moved_lines) and edited_entries.open_lines(text) <= self._moved_lines

    def _addition(self, added: InboxMessage, delivered: InboxEntry) -> list[InboxMessage]:
        """Lines that were added to a delivered entry go to its addressees, and do not repeat it."""
        team = self._snapshot.team
        first, *rest = delivery.messages_of(self._snapshot, added)
        address = addressing.address(first.text, team)
        if not (address.to or address.misspelt):
            earlier = addressing.address(
                delivery.messages_of(self._snapshot, InboxMessage(delivered.text))[-1].text, team
            )
            names = " ".join(f"@{name}" for name in earlier.to)
            context = f"(Written below an entry that was delivered before: {one_line(earlier.text)})"
            first = replace(first, text=f"{names}\n{first.text}".strip(), context=context)
        return [first, *rest]


def _twins(before: Sequence[InboxEntry], now: Sequence[InboxEntry]) -> dict[int, InboxEntry]:
    """Of equal entries, the later count as the new ones."""
    unpaired: dict[str, list[InboxEntry]] = {}
    for entry in reversed(before):
        unpaired.setdefault(entry.same, []).append(entry)
    return {entry.first: unpaired[entry.same].pop() for entry in now if unpaired.get(entry.same)}
