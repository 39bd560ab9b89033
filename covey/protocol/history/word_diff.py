"""What changed in prose, word by word. Where the lines break makes no difference."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from covey.protocol.formats.text import BOM

PARAGRAPH = "¶"
_PROSE = (".md", ".markdown", ".txt", ".rst", ".adoc", ".org", ".tex", ".srt", ".vtt")
_MARKS = {"same": "{}", "removed": "[-{}-]", "added": "{{+{}+}}"}
_CONTEXT_WORDS = 6
_MOST_PAIRS = 100_000_000
_STRAY_WORDS = 2
"""So few unchanged words inside a rewritten passage match by chance, and are shown as part of the change."""


class MarkedWords(NamedTuple):
    kind: Literal["same", "removed", "added"]
    text: str

    @property
    def marked(self) -> str:
        return _MARKS[self.kind].format(self.text)


class ChangedPassage(NamedTuple):
    """Changes that lie close together, with the words around them."""

    line: int
    """Of its first change, in the new text."""
    pieces: list[MarkedWords]


class WordDiff(NamedTuple):
    passages: list[ChangedPassage]
    added: int
    removed: int


class _Text(NamedTuple):
    words: list[str]
    """Each paragraph's words, followed by `PARAGRAPH`."""
    lines: list[int]
    """The line of each word."""
    starts: list[int]
    """The first word of each paragraph, and then the number of words."""

    def paragraphs(self) -> list[str]:
        return [" ".join(self.words[start:end]) for start, end in zip(self.starts, self.starts[1:], strict=False)]


class Swap(NamedTuple):
    """Words of the old text, and those that took their place."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int

    @property
    def size(self) -> int:
        return max(self.old_end - self.old_start, self.new_end - self.new_start)


def is_prose(path: str) -> bool:
    return path.lower().endswith(_PROSE)


def compare(before: str, after: str) -> WordDiff:
    old, new = _split(before), _split(after)
    swaps = list(_swaps(old, new))
    added = sum(_count(new.words[swap.new_start : swap.new_end]) for swap in swaps)
    removed = sum(_count(old.words[swap.old_start : swap.old_end]) for swap in swaps)
    groups: list[list[Swap]] = []
    for swap in _joined(swaps):
        if groups and swap.new_start - groups[-1][-1].new_end <= 2 * _CONTEXT_WORDS:
            groups[-1].append(swap)
        else:
            groups.append([swap])
    return WordDiff([_passage(old, new, group) for group in groups], added, removed)


def swaps_between(old: list[str], new: list[str]) -> list[Swap]:
    return _joined(_differences(old, new))


def _count(words: list[str]) -> int:
    return len(words) - words.count(PARAGRAPH)


def _split(text: str) -> _Text:
    found = _Text([], [], [0])
    spaced = text.removeprefix(BOM).replace("\t", " ").replace("\r", " ")
    for number, line in enumerate([*spaced.split("\n"), ""], start=1):
        words = list(filter(None, line.split(" ")))  # a no-break space is part of its word
        if words:
            found.words.extend(words)
            found.lines.extend([number] * len(words))
        elif len(found.words) > found.starts[-1]:
            found.words.append(PARAGRAPH)
            found.lines.append(number - 1)
            found.starts.append(len(found.words))
    return found


def _swaps(old: _Text, new: _Text) -> Iterator[Swap]:
    """Paragraphs are matched first, so that only those which differ are compared by word."""
    for block in _differences(old.paragraphs(), new.paragraphs()):
        old_at, new_at = old.starts[block.old_start], new.starts[block.new_start]
        old_words = old.words[old_at : old.starts[block.old_end]]
        new_words = new.words[new_at : new.starts[block.new_end]]
        for swap in _differences(old_words, new_words):
            yield Swap(old_at + swap.old_start, old_at + swap.old_end, new_at + swap.new_start, new_at + swap.new_end)


def _differences(old: list[str], new: list[str]) -> list[Swap]:
    from rapidfuzz.distance import Indel, Levenshtein

    # Indel keeps the most words in place, but its memory grows with the number of pairs.
    is_small = len(old) * len(new) <= _MOST_PAIRS
    swaps: list[Swap] = []
    for step in Indel.opcodes(old, new) if is_small else Levenshtein.opcodes(old, new, score_hint=64):
        if step.tag == "equal":
            continue
        if swaps and (swaps[-1].old_end, swaps[-1].new_end) == (step.src_start, step.dest_start):
            swaps[-1] = swaps[-1]._replace(old_end=step.src_end, new_end=step.dest_end)
        else:
            swaps.append(Swap(step.src_start, step.src_end, step.dest_start, step.dest_end))
    return swaps


def _joined(swaps: list[Swap]) -> list[Swap]:
    joined: list[Swap] = []
    for swap in swaps:
        if joined:
            between = swap.new_start - joined[-1].new_end
            if between <= _STRAY_WORDS and between < min(swap.size, joined[-1].size):
                joined[-1] = joined[-1]._replace(old_end=swap.old_end, new_end=swap.new_end)
                continue
        joined.append(swap)
    return joined


def _passage(old: _Text, new: _Text, swaps: list[Swap]) -> ChangedPassage:
    first = swaps[0].new_start
    at = max(0, first - _CONTEXT_WORDS)
    pieces = []
    for swap in swaps:
        pieces.append(MarkedWords("same", " ".join(new.words[at : swap.new_start])))
        pieces.append(MarkedWords("removed", " ".join(old.words[swap.old_start : swap.old_end])))
        pieces.append(MarkedWords("added", " ".join(new.words[swap.new_start : swap.new_end])))
        at = swap.new_end
    pieces.append(MarkedWords("same", " ".join(new.words[at : at + _CONTEXT_WORDS]).removesuffix(PARAGRAPH).rstrip()))
    line = new.lines[min(first, len(new.lines) - 1)] if new.lines else 1
    return ChangedPassage(line, [piece for piece in pieces if piece.text])
