"""A stretch of a transcript around some of its words, with those words marked."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from covey.protocol.speech.spoken import SpokenLine

_AROUND = 300
"""How many characters are shown on each side."""
_LONGEST_ASIDE = 30


class ExcerptPiece(NamedTuple):
    text: str
    is_marked: bool


class ExcerptLine(NamedTuple):
    number: int
    time: str
    speaker: str
    pieces: list[ExcerptPiece]

    @property
    def is_marked(self) -> bool:
        return any(piece.is_marked for piece in self.pieces)


def excerpt(spoken: Sequence[SpokenLine], wanted: Sequence[tuple[int, str]]) -> list[ExcerptLine]:
    """`wanted` has the line on which each run of words starts, and those words, in the transcript's order."""
    if not spoken:
        return []
    texts = [" ".join(line.text.split()) for line in spoken]
    whole = " ".join(texts)
    starts = list(accumulate((len(text) + 1 for text in texts), initial=0))
    marks: list[range] = []
    for number, words in wanted:
        at = next((at for at, line in enumerate(spoken) if line.number >= number), len(spoken) - 1)
        start = max(starts[at], marks[-1].stop) if marks else starts[at]
        marks.append(_located(whole, words, start, starts[at + 1] + 2 * len(words)))
    shown = _whole_words(whole, marks[0].start - _AROUND, marks[-1].stop + _AROUND)
    lines = []
    for line, (start, following) in zip(spoken, pairwise(starts), strict=True):
        first, last = max(start, shown.start), min(following - 1, shown.stop)
        if first >= last:
            continue
        edges = {first, last, *(edge for mark in marks for edge in (mark.start, mark.stop) if first < edge < last)}
        pieces = [ExcerptPiece(whole[a:b], any(a in mark for mark in marks)) for a, b in pairwise(sorted(edges))]
        if first > start:
            pieces.insert(0, ExcerptPiece("… ", False))
        if last < following - 1:
            pieces.append(ExcerptPiece(" …", False))
        lines.append(ExcerptLine(line.number, line.time, line.speaker, pieces))
    return lines


def _located(whole: str, words: str, start: int, end: int) -> range:
    """The words may differ from the transcript's by a corrected name, or lack an aside such as [laughs]."""
    from rapidfuzz import fuzz

    at = whole.find(words, start, end)
    if at >= 0:
        return range(at, at + len(words))
    nearest = fuzz.partial_ratio_alignment(words, whole[start:end])
    if nearest is None:
        return range(start, start)
    first, last = start + nearest.dest_start, start + nearest.dest_end
    # That stretch is only as long as the words are, so with an aside in it, one of its ends is cut off.
    opening, closing = words.split()[0], words.split()[-1]
    before = whole.rfind(opening, max(start, first - _LONGEST_ASIDE), first + len(opening))
    after = whole.find(closing, max(first, last - len(closing)), last + _LONGEST_ASIDE)
    return _whole_words(whole, first if before < 0 else before, last if after < 0 else after + len(closing))


def _whole_words(text: str, start: int, end: int) -> range:
    after = text.find(" ", max(0, end - 1))
    return range(text.rfind(" ", 0, max(0, start + 1)) + 1, len(text) if after < 0 else after)
