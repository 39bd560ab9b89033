"""The blocks of a Markdown file, found by a CommonMark parser.

People are less exact than CommonMark: they use `•` for a bullet, indent a sub-list by two under `10.`, and paste
unindented code into an indented fence. So the parser is given a skeleton of the file in which such lines are regular.
The text always comes from the file's own lines.
"""

import re
from collections.abc import Iterator, Sequence
from enum import Enum
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from covey.protocol.formats import finished
from covey.protocol.formats.markdown import content_lines
from covey.protocol.formats.text import tidy

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

BULLET = re.compile(r" *(?:(?:[-*+•◦▪–—]|\d{1,9}[.)])(?:\s+|$|(?=@|\[[ xX]?\]))|(?=\[[ xX]\]\s|[☐☑☒✅✔✓]))")
"""A line that starts with a checkbox is an item too."""
BOX = re.compile(r"\[[ xX]?\](?:\s+|$)")
_RULE = re.compile(r"([-*_=])(?:\s*\1){2,}$")
_HEADING = re.compile(r"#{1,6}(?:\s|$)")
_SUMMARY = re.compile(r"(?:<details[^<>]*>\s*)?<summary>.*</summary>$|</details>$")
_LAYOUT = re.compile(r"(?:</?(?:details|div|p|br|hr|center)\b[^<>]*>\s*)+$")
_TAG = re.compile(r"</?(?:details|summary|b|strong|h\d)\b[^<>]*>")
_DEEPEST_MARGIN = 80
_ITEM = "- x"


class BlockKind(Enum):
    ITEM = "list_item_open"
    PARAGRAPH = "paragraph_open"
    CODE = "fence"
    QUOTE = "blockquote_open"
    TABLE = "table_open"
    HEADING = "heading_open"
    RULE = "hr"


_KINDS = {kind.value: kind for kind in BlockKind}


class MarkdownBlock(NamedTuple):
    kind: BlockKind
    start: int
    end: int
    """Its lines are `lines[start:end]`. The last is not empty."""
    level: int = 0
    """Of a heading."""
    inner: "tuple[MarkdownBlock, ...]" = ()
    """What an item holds. The first is the paragraph that starts at its bullet."""

    @property
    def items(self) -> "list[MarkdownBlock]":
        return [block for block in self.inner if block.kind is BlockKind.ITEM]

    def moved(self, by: int) -> "MarkdownBlock":
        inner = tuple(block.moved(by) for block in self.inner)
        return MarkdownBlock(self.kind, self.start + by, self.end + by, self.level, inner)


class Outline:
    """Raises `Unclosed` for a fence or comment that never ends."""

    def __init__(self, text: str, path: str) -> None:
        self.lines: list[str] = []
        """Without comments, and with spaces for a margin."""
        self.fenced: list[bool] = []
        for line, fenced in content_lines(tidy(text).replace("\r", "\n"), path):
            bare = line.strip()
            width = len(line[: margin(line)].expandtabs(4)) if bare else 0
            self.lines.append(" " * width + bare)
            self.fenced.append(fenced)
        self.blocks = list(_top_level(list(self._skeleton())))

    def _skeleton(self) -> Iterator[str]:
        fence = ""
        for number, line in enumerate(self.lines):
            bare = line.lstrip()
            indent = " " * min(len(line) - len(bare), _DEEPEST_MARGIN)
            if self.fenced[number]:
                is_last = not any(self.fenced[number + 1 : number + 2])
                if not fence and BULLET.match(line):
                    fence = f"{indent}  ```"
                    yield f"{indent}- ```"
                elif not fence:
                    fence = f"{indent}```"
                    yield fence
                else:
                    yield fence if is_last else ""
                if is_last:
                    fence = ""
            elif not bare:
                yield ""
            else:
                yield indent + _regular(bare, self.lines[number - 1] if number else "")

    def title(self, heading: MarkdownBlock) -> str:
        return _TAG.sub("", self.lines[heading.start]).strip("# ")

    def opening(self, block: MarkdownBlock) -> str:
        """The first paragraph of an item, from after its bullet. Of another block, all its text."""
        end = block.inner[0].end if block.inner else block.end
        text = "\n".join(self.lines[block.start : end])
        bullet = BULLET.match(text) if block.kind is BlockKind.ITEM else None
        return text[bullet.end() if bullet else 0 :].strip()

    def is_finished(self, item: MarkdownBlock) -> bool:
        """Whether the item is marked so, or has no checkbox and only finished items under it."""
        opening = self.opening(item)
        if finished.is_marked(opening):
            return True
        children = item.items
        if not children or finished.has_open_box(opening):
            return False
        if finished.heads_finished_work(opening):
            return not any(finished.has_open_box(self.opening(child)) for child in children)
        return all(map(self.is_finished, children))

    def text(self, block: MarkdownBlock) -> str:
        """Without an item's bullet and checkbox, and without the margin that they cause."""
        first, *rest = self.lines[block.start : block.end]
        indent = margin(first)
        bullet = BULLET.match(first) if block.kind is BlockKind.ITEM else None
        if bullet:
            box = BOX.match(first, bullet.end())
            first = first[(box or bullet).end() :]
            indent += 2
        lines = [first]
        for number, line in enumerate(rest, block.start + 1):
            is_pasted_code = self.fenced[number] and margin(line) < indent
            lines.append(line if is_pasted_code else line[min(indent, margin(line)) :])
        return "\n".join(lines).strip()

    def with_headings(self) -> Iterator[tuple[MarkdownBlock, tuple[str, ...]]]:
        """Each block with the titles of the sections that it is in, the outermost first."""
        sections: dict[int, str] = {}
        titles: tuple[str, ...] = ()
        for block in self.blocks:
            if block.kind is BlockKind.HEADING:
                sections = {level: title for level, title in sections.items() if level < block.level}
                sections[block.level] = self.title(block)
                titles = tuple(filter(None, sections.values()))
            yield block, titles


def margin(line: str) -> int:
    return len(line) - len(line.lstrip())


def _regular(line: str, above: str) -> str:
    """What stands in the skeleton for a line that has no margin."""
    if _RULE.match(line):
        # Dashes under a line usually part two notes. They underline it only if they are about as long.
        underlines = line[0] == "=" or (line[0] == "-" and len(line) > 3 and abs(len(line) - len(above)) <= 2)
        is_title = above and not BULLET.match(above) and not above.startswith(("@", "#", " ", "`", ">", "|"))
        return line[0] * 3 if underlines and is_title else "***"
    if BULLET.match(line):
        return _ITEM
    if _HEADING.match(line):
        return line
    if _SUMMARY.match(line):
        return "######"
    if _LAYOUT.match(line):
        return ""
    if line.startswith(">"):
        return "> x"
    return line if "|" in line and not line.startswith(("```", "~~~")) else "x"


def _top_level(skeleton: Sequence[str]) -> Iterator[MarkdownBlock]:
    """An item with no margin ends all that is above it, so a long list is parsed in pieces, most of them alike."""
    starts = sorted({0, *(number for number, line in enumerate(skeleton) if line == _ITEM)})
    for start, end in zip(starts, [*starts[1:], len(skeleton)], strict=True):
        piece = "\n".join(skeleton[start:end]).rstrip()
        if piece == _ITEM:
            yield MarkdownBlock(BlockKind.ITEM, start, start + 1)
        elif piece.startswith("# ") and "\n" not in piece:  # a new inbox does not cost the parser's import
            yield MarkdownBlock(BlockKind.HEADING, start, start + 1, 1)
        elif piece:
            yield from (block.moved(start) for block in _parsed(piece))


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"maxNesting": 2 * _DEEPEST_MARGIN}).enable("table")
    return parser.disable(["code", "html_block", "reference", "inline", "text_join"])


@lru_cache(maxsize=256)
def _parsed(skeleton: str) -> tuple[MarkdownBlock, ...]:
    lines = skeleton.split("\n")
    found: list[list[MarkdownBlock]] = [[]]  # at the top level, and in each item that is open
    quotes = 0
    for token in _parser().parse(skeleton):
        if token.type == "list_item_close":
            inner = tuple(found.pop())
            found[-1][-1] = found[-1][-1]._replace(inner=inner)
        elif token.type in _KINDS and token.map and not quotes:
            kind = _KINDS[token.type]
            start, end = token.map
            while not lines[end - 1].strip():
                end -= 1
            found[-1].append(MarkdownBlock(kind, start, end, int(token.tag[1]) if kind is BlockKind.HEADING else 0))
            if kind is BlockKind.ITEM:
                found.append([])
        if token.tag == "blockquote":
            quotes += token.nesting
    return tuple(found[0])
