"""The entries of SKRZYNKA.md: which blocks of the file are one, what each leans on, and which are finished."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from covey.protocol.formats import finished
from covey.protocol.formats.outline import BlockKind, MarkdownBlock, Outline, margin
from covey.protocol.formats.text import fold, refuse_conflicts
from covey.protocol.layout import GO, INBOX

_BULLET_BEFORE_ADDRESS = r"^[^\S\n]*(?:[-*+•–—]|\d{1,9}[.)])(?:[\[\]xX]|[^\S\n])*"
_NESTED_ADDRESS = re.compile(rf"{_BULLET_BEFORE_ADDRESS}@")
# Inside an entry, a backslash in these places keeps a comment, a fence or a nested entry from starting.
_ESCAPABLE = rf"(<(?=\\*!--)|^[^\S\n]*(?=\\*(?:```|~~~))|{_BULLET_BEFORE_ADDRESS}(?=\\*@))"
_ESCAPE = re.compile(_ESCAPABLE, re.MULTILINE)
_UNESCAPE = re.compile(rf"{_ESCAPABLE}\\", re.MULTILINE)
_ATTACHMENT = re.compile(r"!\[|\[[^\]]+\]: *\S+$|<?https?://\S+$")


class Tie(Enum):
    """How an entry leans on an earlier one."""

    NONE = auto()
    PART = auto()
    """It is code, a quote or a table below it, text that its colon announces, or an item nested in it."""
    LISTED = auto()
    """It is an item of the list that the paragraph introduces."""
    RUNS_ON = auto()
    """It starts right below, in a line with no bullet and no margin."""


class InboxEntry(Struct, frozen=True):
    """One block of the file. Each is compared on its own, so that an edit of one repeats no other."""

    text: str
    same: str
    """What makes two entries the same one: not the bullet, the checkbox or the wrapping."""
    kind: BlockKind
    first: int
    last: int
    """Line numbers, counted from 1."""
    parent: int = 0
    """The first line of the entry that it leans on."""
    tie: Tie = Tie.NONE
    has_open_box: bool = False
    is_ticked: bool = False
    """It is marked as finished itself."""
    is_finished: bool = False
    """By its own mark, its heading, its parent or its children."""
    heading: str = ""
    """The title that finishes it, or else that of its section."""


def sameness(text: str) -> str:
    return " ".join(text.replace("~~", "").split())


def escaped(text: str) -> str:
    return _ESCAPE.sub(r"\1\\", text)


def is_go(text: str) -> bool:
    return len(text) < 20 and fold(text).strip(" .!*") == fold(GO)


def announces(text: str) -> bool:
    return text.rstrip("*_ ").endswith(":")


@lru_cache(maxsize=8)
def parse(text: str) -> Sequence[InboxEntry]:
    """Raises `BadFile` for what would hide entries: a git conflict, or a fence or comment that never ends."""
    refuse_conflicts(text, INBOX)
    return _EntryReader(Outline(text, INBOX)).read()


class _EntryReader:
    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._entries: list[InboxEntry] = []
        self._heading = ""
        self._is_done_section = False
        self._above: InboxEntry | None = None
        """The last entry, unless a heading or a rule has come since."""
        self._lead_in: InboxEntry | None = None
        """The paragraph whose list is being read."""
        self._listed: dict[int, list[InboxEntry]] = {}
        """The items of each such paragraph, by its first line."""

    def read(self) -> list[InboxEntry]:
        if all(block.kind is BlockKind.HEADING for block in self._outline.blocks):
            return []  # before the patterns for finished work are compiled, which takes milliseconds
        for block, titles in self._outline.with_headings():
            if block.kind is BlockKind.HEADING:
                done = next(filter(finished.heads_finished_work, titles), "")
                self._is_done_section = bool(done)
                self._heading = done or self._outline.title(block)
            if block.kind in (BlockKind.HEADING, BlockKind.RULE):
                self._above = self._lead_in = None
                continue
            first, *others = self._pieces(block)
            self._add(first, *self._leaning(first))
            for piece in others:
                self._add(piece, self._above, Tie.RUNS_ON)
        over = {line for line, items in self._listed.items() if all(item.is_finished for item in items)}
        return [replace(entry, is_finished=True) if entry.first in over else entry for entry in self._entries]

    def _pieces(self, block: MarkdownBlock) -> list[MarkdownBlock]:
        """A line that only runs on from the block starts a new entry if it is an address, or if the block is over."""
        if block.end - block.start == 1:
            return [block]
        lines = self._outline.lines
        inside = margin(lines[block.start]) + 2 if block.kind is BlockKind.ITEM else None
        is_over = block.kind in (BlockKind.ITEM, BlockKind.PARAGRAPH) and finished.is_marked(
            self._outline.opening(block._replace(end=block.start + 1, inner=()))
        )
        starts = [block.start]
        for number in range(block.start + 1, block.end):
            line = lines[number]
            if not line or self._outline.fenced[number] or (inside and margin(line) >= inside):
                continue
            has_left_table = block.kind is BlockKind.TABLE and "|" not in line
            has_ended = (is_over or has_left_table) and len(starts) == 1
            if has_ended or line.lstrip().startswith("@") or is_go(line) or is_go(lines[number - 1].lstrip("-*+ ")):
                starts.append(number)
        if len(starts) == 1:
            return [block]
        end = starts[1]
        inner = tuple(each._replace(end=min(each.end, end)) for each in block.inner if each.start < end)
        rest = [MarkdownBlock(BlockKind.PARAGRAPH, *span) for span in pairwise([*starts[1:], block.end])]
        return [block._replace(end=end, inner=inner), *rest]

    def _leaning(self, block: MarkdownBlock) -> tuple[InboxEntry | None, Tie]:
        above = self._above
        if above is None or is_go(above.text):
            return None, Tie.NONE
        is_adjacent = above.last == block.start
        if block.kind is BlockKind.ITEM:
            if above.kind is BlockKind.PARAGRAPH and (is_adjacent or announces(above.text)):
                self._lead_in = above
            elif self._lead_in and not is_adjacent and self._is_tight(self._listed.get(self._lead_in.first, [])):
                self._lead_in = None
            return self._lead_in, Tie.LISTED
        if block.kind is not BlockKind.PARAGRAPH:
            return above, Tie.PART
        self._lead_in = None
        if announces(above.text) or _ATTACHMENT.match(self._outline.lines[block.start]):
            return above, Tie.PART
        return (above, Tie.RUNS_ON) if is_adjacent else (None, Tie.NONE)

    @staticmethod
    def _is_tight(items: list[InboxEntry]) -> bool:
        """An empty line ends a list whose items had none between them."""
        return len(items) > 1 and items[0].last + 1 == items[1].first

    def _add(self, block: MarkdownBlock, parent: InboxEntry | None, tie: Tie) -> None:
        """An item that holds items with addresses is taken apart."""
        is_ticked = self._is_ticked(block)
        children = block.items
        nested: list[MarkdownBlock] = []
        if any(self._has_address(child) for child in children):
            nested = [each for each in block.inner if each.start >= children[0].start]
            block = block._replace(end=children[0].start)
        entry = self._entry(block, parent, tie, is_ticked=is_ticked)
        if entry:
            self._entries.append(entry)
            self._above = entry
            if entry.tie is Tie.LISTED:
                self._listed.setdefault(entry.parent, []).append(entry)
        for each in nested:
            self._add(each, entry, Tie.PART)

    def _has_address(self, item: MarkdownBlock) -> bool:
        return bool(_NESTED_ADDRESS.match(self._outline.lines[item.start])) or any(map(self._has_address, item.items))

    def _is_ticked(self, block: MarkdownBlock) -> bool:
        if block.kind is BlockKind.TABLE:
            rows = self._outline.lines[block.start + 2 : block.end]
            return bool(rows) and all(any(map(finished.heads_finished_work, _cells(row))) for row in rows)
        return block.kind in (BlockKind.ITEM, BlockKind.PARAGRAPH) and self._outline.is_finished(block)

    def _entry(
        self, block: MarkdownBlock, parent: InboxEntry | None, tie: Tie, *, is_ticked: bool
    ) -> InboxEntry | None:
        text = self._outline.text(block)
        if not text:
            return None
        if "\\" in text:
            text = _UNESCAPE.sub(r"\1", text)
        if parent is None or is_go(text):
            parent, tie = None, Tie.NONE
        has_open_box = block.kind is BlockKind.ITEM and finished.has_open_box(self._outline.opening(block))
        is_listed_as_done = self._is_done_section
        is_inherited = False
        if parent and tie is not Tie.RUNS_ON:
            is_listed_as_done |= tie is Tie.LISTED and finished.heads_finished_work(parent.text)
            is_inherited = parent.is_ticked or (parent.is_finished and not has_open_box)
            if tie is Tie.LISTED and has_open_box and announces(parent.text):
                is_inherited = False
            if tie is Tie.PART and block.kind is not BlockKind.ITEM:  # it shares the fate of what it explains
                is_ticked = is_listed_as_done = False
        return InboxEntry(
            text,
            sameness(text),
            block.kind,
            block.start + 1,
            block.end,
            parent.first if parent else 0,
            tie,
            has_open_box,
            is_ticked,
            is_ticked or is_inherited or (is_listed_as_done and not has_open_box),
            self._heading,
        )


def _cells(row: str) -> Iterator[str]:
    return (cell.strip() for cell in row.split("|") if cell.strip())
