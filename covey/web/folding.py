"""Tracked changes as the page lays them out, with what is unchanged folded. `tracked.html` draws them."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from covey.protocol.formats.text import one_line
from covey.protocol.history.tracking import TrackedParagraph, TrackedWords

_CONTEXT_WORDS = 14
_FEWEST_FOLDED_WORDS = 20
_QUOTED_WORDS = 8


class ShownWords(NamedTuple):
    kind: str
    """That of the tracked words, or `folded`."""
    space: str
    text: str


class ShownParagraph(NamedTuple):
    line: int
    is_heading: bool
    pieces: list[ShownWords]
    quote: str
    """The words by which a comment names it."""


class ParagraphRun(NamedTuple):
    is_folded: bool
    paragraphs: list[ShownParagraph]


def folded(paragraphs: Sequence[TrackedParagraph]) -> list[ParagraphRun]:
    runs = groupby(paragraphs, key=lambda paragraph: paragraph.has_changed)
    return [ParagraphRun(not has_changed, [_shown(each) for each in run]) for has_changed, run in runs]


def _shown(paragraph: TrackedParagraph) -> ShownParagraph:
    last = len(paragraph.pieces) - 1
    pieces = []
    for at, piece in enumerate(paragraph.pieces):
        if piece.kind == "moved_away":  # it can be read where it went
            pieces += _shortened(piece, _QUOTED_WORDS, 0)
        elif piece.kind == "same" and last:
            pieces += _shortened(piece, _CONTEXT_WORDS if at else 0, _CONTEXT_WORDS if at < last else 0)
        else:
            pieces.append(ShownWords(piece.kind, piece.text[0], piece.text[1:]))
    pieces[0] = pieces[0]._replace(space="")
    return ShownParagraph(paragraph.line, pieces[0].text.startswith("#"), pieces, _quote(paragraph))


def _shortened(piece: TrackedWords, first: int, last: int) -> list[ShownWords]:
    """All but its first and last words are folded."""
    words = piece.text[1:].split(" ")
    end = len(words) - last
    if end - first < _FEWEST_FOLDED_WORDS:
        return [ShownWords(piece.kind, piece.text[0], piece.text[1:])]
    parts = [(piece.kind, words[:first]), ("folded", words[first:end]), (piece.kind, words[end:])]
    return [ShownWords(kind, " ", " ".join(part)) for kind, part in parts if part]


def _quote(paragraph: TrackedParagraph) -> str:
    """From shortly before the first change, in the new text unless nothing is left of it."""
    pieces = [piece for piece in paragraph.pieces if piece.kind not in ("removed", "moved_away")] or paragraph.pieces
    texts = [piece.text for piece in pieces]
    if paragraph.has_changed and paragraph.pieces[0].kind == "same":
        texts[0] = " ".join(texts[0].split()[-_QUOTED_WORDS:])
    return one_line("".join(texts)[:400], 160)
