"""A whole text with its changes in line, as a word processor tracks them. Where the lines wrap makes no difference."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Literal, NamedTuple

from covey.protocol.formats.text import BOM
from covey.protocol.history import matching, renames, text_parts, word_diff
from covey.protocol.history.word_diff import PARAGRAPH

Tracking = Literal["same", "removed", "added", "moved_away", "moved_here"]

_BREAK = "\n\n"
_WIDEST_WRAPPING = 120
_FEWEST_MOVED_WORDS = 4
_SHORT_WORDS = 8
_MOST_COMPARISONS = 20_000


class TrackedWords(NamedTuple):
    kind: Tracking
    text: str
    """It begins with the space or line break before its first word."""


class TrackedParagraph(NamedTuple):
    line: int
    """Where it begins in the new text, or would if it were still there."""
    pieces: list[TrackedWords]

    @property
    def has_changed(self) -> bool:
        return any(piece.kind != "same" for piece in self.pieces)


class _Sentence(NamedTuple):
    key: str
    """Its words. It is empty for the break after a paragraph."""
    space: str
    line: int

    def words(self) -> list[str]:
        return self.key.split(" ")


class _Item(NamedTuple):
    """What is compared: a word, a paragraph's end, or a whole sentence that is unchanged or was moved."""

    key: str
    text: str
    line: int
    moved: Sequence[TrackedWords] = ()


class _Gap(NamedTuple):
    """The sentences of both versions between two that are unchanged."""

    old: range
    new: range


def track(before: str, after: str) -> list[TrackedParagraph]:
    old, new = _sentences(before), _sentences(after)
    unchanged = matching.same_words([each.key for each in old], [each.key for each in new])
    ends = pairwise([(-1, -1), *unchanged, (len(old), len(new))])
    gaps = [_Gap(range(start[0] + 1, end[0]), range(start[1] + 1, end[1])) for start, end in ends]
    sources = _moves(old, new, gaps)
    away = {at: [TrackedWords("moved_away", old[at].space + old[at].key)] for at in sources.values()}
    here = {at: list(_arrived(old[source], new[at])) for at, source in sources.items()}
    text = _Paragraphs()
    for gap in gaps:
        if gap.old or gap.new:
            old_kin, new_kin = _kin(_staying(old, gap.old, away), _staying(new, gap.new, here))
            text.compare(_items(old, gap.old, old_kin, away, "old"), _items(new, gap.new, new_kin, here, "new"))
        for sentence in new[gap.new.stop : gap.new.stop + 1]:
            text.add(_Item(sentence.key, sentence.space + sentence.key, sentence.line), "same")
    text.end()
    return text.paragraphs


def count(paragraphs: Sequence[TrackedParagraph], kind: Tracking) -> int:
    words = [word for each in paragraphs for piece in each.pieces if piece.kind == kind for word in piece.text.split()]
    return len(words) - words.count(PARAGRAPH)


def _sentences(text: str) -> list[_Sentence]:
    is_wrapped = max(map(len, text.split("\n"))) <= _WIDEST_WRAPPING
    found = []
    line = 1
    for previous, part in pairwise([text_parts.Part("", ""), *text_parts.sentences(text.removeprefix(BOM))]):
        breaks = (part.before or "").count("\n")
        has_own_line = breaks and (not is_wrapped or text_parts.needs_own_line(previous, part))
        line += breaks
        found.append(_Sentence(part.key.strip(" \t\r\n"), "\n" if has_own_line else " ", line))
        line += part.text.count("\n")
    return found


def _moves(old: list[_Sentence], new: list[_Sentence], gaps: list[_Gap]) -> dict[int, int]:
    """For each new sentence that came from another place, perhaps edited, the old one."""
    gone = {at: number for number, gap in enumerate(gaps) for at in gap.old if old[at].key}
    come = {at: number for number, gap in enumerate(gaps) for at in gap.new if new[at].key}
    places = defaultdict(list)
    for at in gone:
        if len(old[at].words()) >= _FEWEST_MOVED_WORDS:
            places[old[at].key].append(at)
    sources = {at: places[new[at].key].pop(0) for at in come if places[new[at].key]}
    old_rest = {str(at): old[at].key for each in places.values() for at in each}
    new_rest = {str(at): new[at].key for at in come if at not in sources}
    if len(old_rest) * len(new_rest) <= _MOST_COMPARISONS:
        alike = {int(at): int(source) for at, source in renames.pairs(old_rest, new_rest).items()}
        sources |= {at: source for at, source in alike.items() if come[at] != gone[source]}
    # A short sentence says too little to be followed alone, but it goes along with its neighbour.
    taken = set(sources.values())
    for step, order in ((1, list(come)), (-1, list(reversed(come)))):
        for at in order:
            source = sources[at - step] + step if at - step in sources and at not in sources else -1
            if source in gone and source not in taken and old[source].key == new[at].key:
                sources[at] = source
                taken.add(source)
    return sources


def _arrived(old: _Sentence, new: _Sentence) -> Iterator[TrackedWords]:
    old_words = [f" {word}" for word in old.words()]
    new_words = [f" {word}" for word in new.words()]
    swaps = word_diff.swaps_between(old_words, new_words)
    new_words[0] = new.space + new.words()[0]
    at = 0
    for swap in swaps:
        yield TrackedWords("moved_here", "".join(new_words[at : swap.new_start]))
        yield TrackedWords("removed", "".join(old_words[swap.old_start : swap.old_end]))
        yield TrackedWords("added", "".join(new_words[swap.new_start : swap.new_end]))
        at = swap.new_end
    yield TrackedWords("moved_here", "".join(new_words[at:]))


def _staying(sentences: list[_Sentence], gap: range, moved: dict[int, list[TrackedWords]]) -> dict[int, str]:
    return {at: sentences[at].key for at in gap if at not in moved and sentences[at].key}


def _kin(old: dict[int, str], new: dict[int, str]) -> tuple[set[int], set[int]]:
    """The sentences that have a version on the other side. The words of the others would match only by chance."""
    old_phrases, new_phrases = ({at: renames.phrases_in(key) for at, key in side.items()} for side in (old, new))
    shared = set().union(*old_phrases.values()) & set().union(*new_phrases.values())
    old_kin = {at for at, phrases in old_phrases.items() if phrases & shared}
    new_kin = {at for at, phrases in new_phrases.items() if phrases & shared}
    old_short = [at for at, key in old.items() if at not in old_kin and key.count(" ") < _SHORT_WORDS]
    new_short = [at for at, key in new.items() if at not in new_kin and key.count(" ") < _SHORT_WORDS]
    for one, other in matching.pairs([old[at] for at in old_short], [new[at] for at in new_short]):
        old_kin.add(old_short[one])
        new_kin.add(new_short[other])
    # Wrapping can cut a few words off a paragraph that has no full stop.
    old_text, new_text = (f" {' '.join(side.values())} " for side in (old, new))
    old_kin.update(at for at in old_short if f" {old[at]} " in new_text)
    new_kin.update(at for at in new_short if f" {new[at]} " in old_text)
    return old_kin, new_kin


def _items(
    sentences: list[_Sentence], gap: range, kin: set[int], moved: dict[int, list[TrackedWords]], side: str
) -> list[_Item]:
    """What must not match gets a key with a space, which no word has."""
    unmatched = f"only {side}"
    items = []
    for at in gap:
        sentence = sentences[at]
        if not sentence.key:
            items.append(_Item(_BREAK, "", sentence.line))
        elif at in moved:
            items.append(_Item(unmatched, "", sentence.line, moved[at]))
        else:
            for number, word in enumerate(sentence.words()):
                space = " " if number else sentence.space
                items.append(_Item(word if at in kin else unmatched, space + word, sentence.line))
    return items


def _cut_at_breaks(items: list[_Item]) -> list[list[_Item]]:
    parts: list[list[_Item]] = [[]]
    for item in items:
        if item.key == _BREAK:
            parts.append([])
        else:
            parts[-1].append(item)
    return parts


class _Paragraphs:
    """Puts the compared items together again."""

    def __init__(self) -> None:
        self.paragraphs: list[TrackedParagraph] = []
        self._pieces: list[tuple[Tracking, str]] = []
        self._first_line = 0
        self._last_line = 1

    def add(self, item: _Item, kind: Tracking) -> None:
        if item.key == _BREAK:
            self.end()
            return
        if kind != "removed":
            self._first_line = self._first_line or item.line
            self._last_line = item.line
        self._pieces += item.moved or [(kind, item.text)]

    def end(self) -> None:
        runs = groupby(((kind, text) for kind, text in self._pieces if text), key=itemgetter(0))
        pieces = [TrackedWords(kind, "".join(text for _, text in run)) for kind, run in runs]
        if pieces:
            self.paragraphs.append(TrackedParagraph(self._first_line or self._last_line, pieces))
        self._pieces = []
        self._first_line = 0

    def compare(self, old: list[_Item], new: list[_Item]) -> None:
        at = 0
        for swap in word_diff.swaps_between([item.key for item in old], [item.key for item in new]):
            self._add_all(new[at : swap.new_start], "same")
            at = swap.new_end
            goes_on = at == len(new) or new[at].key != _BREAK
            removed, added = old[swap.old_start : swap.old_end], new[swap.new_start : swap.new_end]
            self._swap(_cut_at_breaks(removed), _cut_at_breaks(added), goes_on=goes_on)
        self._add_all(new[at:], "same")

    def _add_all(self, items: list[_Item], kind: Tracking) -> None:
        for item in items:
            self.add(item, kind)

    def _swap(self, removed: list[list[_Item]], added: list[list[_Item]], *, goes_on: bool) -> None:
        """Whole paragraphs stand apart from the words that belong to the paragraph before or after them."""
        if self._pieces and goes_on and 1 in (len(removed), len(added)):
            self._swap_inside(removed, added)
            return
        if self._pieces:
            self._add_all(removed.pop(0), "removed")
            self._add_all(added.pop(0), "added")
            self.end()
        last_removed, last_added = (removed.pop(), added.pop()) if goes_on else ([], [])
        for items in removed:
            self._add_all(items, "removed")
            self.end()
        for items in added:
            self._add_all(items, "added")
            self.end()
        self._add_all(last_removed, "removed")
        self._add_all(last_added, "added")

    def _swap_inside(self, removed: list[list[_Item]], added: list[list[_Item]]) -> None:
        """Within a paragraph. A break that joins or splits it is marked."""
        for number, items in enumerate(removed):
            if number:
                self._pieces.append(TrackedWords("removed", f" {PARAGRAPH}"))
            self._add_all(items, "removed")
        for number, items in enumerate(added):
            if number:
                self._pieces.append(TrackedWords("added", f" {PARAGRAPH}"))
                self.end()
            self._add_all(items, "added")
