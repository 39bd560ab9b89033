"""The items of a Markdown plan or TODO file, as a tree."""

from typing import NamedTuple

from covey.protocol.formats import finished
from covey.protocol.formats.outline import BOX, BlockKind, MarkdownBlock, Outline

_BELONGING = (BlockKind.CODE, BlockKind.QUOTE, BlockKind.TABLE)


class ChecklistItem(NamedTuple):
    title: str
    """Its first paragraph on one line, without the bullet and the checkbox."""
    text: str
    """All of it: the items under it, and a fence, quote or table that follows it."""
    line: int
    has_box: bool
    is_finished: bool
    """By its own mark, its parent's, its heading, or because all the items under it are."""
    headings: tuple[str, ...]
    """The titles of the sections that it is in, the outermost first."""
    children: "tuple[ChecklistItem, ...]"


def read(text: str, path: str) -> list[ChecklistItem]:
    """The top-level items. Raises `BadFile` for a fence or comment that never ends."""
    outline = Outline(text, path)
    items: list[ChecklistItem] = []
    follows_item = False
    label = ""
    for block, headings in outline.with_headings():
        if block.kind is BlockKind.ITEM:
            is_listed_as_done = any(map(finished.heads_finished_work, (*headings, label)))
            is_over = is_listed_as_done and not finished.has_open_box(outline.opening(block))
            items.append(_item(outline, block, headings, is_over=is_over))
            follows_item = True
        elif block.kind in _BELONGING and follows_item:
            items[-1] = items[-1]._replace(text=f"{items[-1].text}\n\n{outline.text(block)}")
        else:
            follows_item = False
            label = outline.text(block) if block.kind is BlockKind.PARAGRAPH else ""
    return [item for item in items if item.text]


def _item(outline: Outline, block: MarkdownBlock, headings: tuple[str, ...], *, is_over: bool) -> ChecklistItem:
    opening = outline.opening(block)
    box = BOX.match(opening)
    is_over = is_over or outline.is_finished(block)
    return ChecklistItem(
        title=" ".join(opening[box.end() if box else 0 :].split()),
        text=outline.text(block),
        line=block.start + 1,
        has_box=bool(box) or finished.has_open_box(opening),
        is_finished=is_over,
        headings=headings,
        children=tuple(_item(outline, child, headings, is_over=is_over) for child in block.items),
    )
