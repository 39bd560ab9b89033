"""Two texts in rows, each paragraph beside its counterpart, with the words that differ marked."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, zip_longest
from typing import NamedTuple

from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from covey.protocol.blame.paragraphs import Paragraphs
from covey.protocol.history.word_diff import MarkedWords

_ALIKE = 40
"""Out of 100. Paragraphs that are less alike are marked as a whole."""
_LOOK_AHEAD = 30


class PairedRow(NamedTuple):
    left: list[MarkedWords]
    right: list[MarkedWords]


class PairedRun(NamedTuple):
    """Rows that follow each other, and are all the same on both sides or all differ."""

    is_same: bool
    rows: list[PairedRow]


def side_by_side(left: str, right: str, *, prose: bool, shown: Callable[[str], str] = str) -> list[PairedRun]:
    """Each paragraph is compared as `shown` gives it, and cut only at spaces."""
    old, new = (list(map(shown, _paragraphs(text, prose))) for text in (left, right))
    runs = []
    for is_same, group in groupby(Levenshtein.opcodes(old, new, score_hint=64), lambda step: step.tag == "equal"):
        steps = list(group)
        olds = old[steps[0].src_start : steps[-1].src_end]
        news = new[steps[0].dest_start : steps[-1].dest_end]
        rows = [PairedRow(_plain(text), _plain(text)) for text in olds] if is_same else list(_paired(olds, news))
        runs.append(PairedRun(is_same, rows))
    return runs


def _paragraphs(text: str, prose: bool) -> list[str]:
    if not prose:
        return text.splitlines()
    paragraphs = Paragraphs.of(text.encode(), prose)
    return [words for words in map(paragraphs.words, range(len(paragraphs.parts))) if words]


def _plain(text: str) -> list[MarkedWords]:
    return [MarkedWords("same", text)] if text else []


def _paired(olds: Sequence[str], news: Sequence[str]) -> Iterator[PairedRow]:
    waiting: list[str] = []
    done = 0
    for old in olds:
        ahead = range(done, min(len(news), done + _LOOK_AHEAD))
        likeness = {at: fuzz.ratio(old.split(), news[at].split(), score_cutoff=_ALIKE) for at in ahead}
        best = max(ahead, key=likeness.__getitem__, default=None)
        if best is None or not likeness[best]:
            waiting.append(old)
            continue
        yield from _unlike(waiting, news[done:best])
        yield _marked(old, news[best])
        waiting = []
        done = best + 1
    yield from _unlike(waiting, news[done:])


def _unlike(olds: Sequence[str], news: Sequence[str]) -> Iterator[PairedRow]:
    for old, new in zip_longest(olds, news, fillvalue=""):
        yield PairedRow([MarkedWords("removed", old)] if old else [], [MarkedWords("added", new)] if new else [])


def _marked(old: str, new: str) -> PairedRow:
    olds, news = old.split(" "), new.split(" ")
    row = PairedRow([], [])
    for is_same, group in groupby(Levenshtein.opcodes(olds, news), lambda step: step.tag == "equal"):
        steps = list(group)
        left = olds[steps[0].src_start : steps[-1].src_end]
        right = news[steps[0].dest_start : steps[-1].dest_end]
        if left:
            row.left.append(MarkedWords("same" if is_same else "removed", " ".join(left)))
        if right:
            row.right.append(MarkedWords("same" if is_same else "added", " ".join(right)))
    return row
