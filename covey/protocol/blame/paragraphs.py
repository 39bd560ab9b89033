"""A file as a row of paragraphs, and where two versions of it differ. In code, each line is a paragraph."""

import re
import unicodedata
from bisect import bisect_left
from itertools import accumulate, pairwise
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from covey.protocol.formats import text

# Each pattern ends where a paragraph starts: after blank lines, or before a list item, a heading or a table's row.
_PROSE_BREAK = re.compile(rb"\n(?:(?:[ \t\r>]*+\n)++|(?=[ \t]*+(?:[-*+] |\d{1,2}[.)] |#++ |\|)))")
_CODE_BREAK = re.compile(rb"\n(?:[ \t\r]*+\n)*+")
_QUOTE_MARKS = re.compile(r"^(?:[ \t]*+>)++", re.MULTILINE)
_BINARY_PROBE_BYTES = 8000
_MARGIN = 2
"""Where a paragraph starts depends on the bytes around that place, so this many beside a change are split again."""


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:_BINARY_PROBE_BYTES]


def _split(data: bytes, prose: bool) -> list[bytes]:
    breaks = (_PROSE_BREAK if prose else _CODE_BREAK).finditer(data)
    places = [0, *(found.end() for found in breaks), len(data)]
    return [data[start:end] for start, end in pairwise(places) if start < end]


class Hunk(NamedTuple):
    """Paragraphs that were replaced, by their places in the older and the newer version."""

    older: range
    newer: range


class Paragraphs(NamedTuple):
    parts: list[bytes]
    """They join to `data`: each has the blank lines that follow it."""
    prose: bool
    joined: bytes = b""
    """`data`, if it was at hand."""

    @property
    def data(self) -> bytes:
        return self.joined or b"".join(self.parts)

    @classmethod
    def of(cls, data: bytes, prose: bool) -> "Paragraphs":
        return cls(_split(data, prose), prose, data)

    def words(self, place: int) -> str:
        """The paragraph without its wrapping and indentation. Nothing for a place outside the file."""
        if not 0 <= place < len(self.parts):
            return ""
        written = text.tidy(self.parts[place].decode(errors="replace"))
        if self.prose and ">" in written:
            written = _QUOTE_MARKS.sub("", written)
        return " ".join(written.split())

    def first_lines(self) -> list[int]:
        return list(accumulate((part.count(b"\n") for part in self.parts), initial=1))

    def around(self, places: range, size: int) -> range:
        """The places with enough neighbours on each side to hold `size` bytes."""

        def reach(neighbours: range) -> int:
            sizes = accumulate(len(self.parts[place].strip()) for place in neighbours)
            return next((count for count, total in enumerate(sizes, 1) if total >= size), len(neighbours))

        below = reach(range(places.stop, len(self.parts)))
        return range(places.start - reach(range(places.start - 1, -1, -1)), places.stop + below)

    def holding(self, wanted: str, among: range | None = None) -> list[int]:
        """The places of the paragraphs with these words, which may run on from one paragraph into the next."""
        needle = searchable(wanted, self.prose)
        among = range(len(self.parts)) if among is None else among
        if self.prose:  # a quick no, since a search for removed words asks about every change
            folded = text.fold(b"".join(self.parts[among.start : among.stop]).decode(errors="replace"))
            if not all(word in folded for word in needle.split()):
                return []
        texts = {place: searchable(self.words(place), self.prose) for place in among}
        texts = {place: words for place, words in texts.items() if words}
        joined = " ".join(texts.values())
        places = list(texts)
        ends = list(accumulate(len(words) + 1 for words in texts.values()))
        held = set()
        for start in occurrences(needle, joined):
            held.update(places[bisect_left(ends, start + 1) : bisect_left(ends, start + len(needle)) + 1])
        return sorted(held)

    def compared_with(self, older_data: bytes) -> tuple["Paragraphs", list[Hunk]]:
        """An older version, and where it differs. The cost follows the changed stretch and not the whole file."""
        count = len(self.parts)
        starts = list(accumulate(map(len, self.parts), initial=0))
        shift = len(older_data) - starts[-1]
        head = max(0, self._same_from_start(older_data, starts) - _MARGIN)
        tail = min(count, self._same_from_end(older_data, starts, head) + _MARGIN)
        middle = _split(older_data[starts[head] : starts[tail] + shift], self.prose)
        older = Paragraphs(self.parts[:head] + middle + self.parts[tail:], self.prose, older_data)
        hunks = []
        older_end = newer_end = head
        # Without the blank lines, so that a last paragraph stays the same when another is put below it.
        stripped = [[part.rstrip() for part in parts] for parts in (middle, self.parts[head:tail])]
        for same in Levenshtein.opcodes(*stripped, score_hint=64).as_matching_blocks():
            hunk = Hunk(range(older_end, head + same.a), range(newer_end, head + same.b))
            if hunk.older or hunk.newer:
                hunks.append(hunk)
            older_end, newer_end = hunk.older.stop + same.size, hunk.newer.stop + same.size
        return older, hunks

    def _same_from_start(self, other: bytes, starts: list[int]) -> int:
        """How many paragraphs `other` starts with too."""
        view = memoryview(self.data)
        low, high = 0, len(self.parts)
        while low < high:
            middle = (low + high + 1) // 2
            if other.startswith(view[starts[low] : starts[middle]], starts[low]):
                low = middle
            else:
                high = middle - 1
        return low

    def _same_from_end(self, other: bytes, starts: list[int], head: int) -> int:
        """The first of the paragraphs that `other` ends with too, without reaching into its first `head`."""
        view = memoryview(self.data)
        shift = len(other) - starts[-1]
        low, high = head, len(self.parts)
        while low < high:
            middle = (low + high) // 2
            there = starts[middle] + shift
            if there >= starts[head] and other.startswith(view[starts[middle] : starts[high]], there):
                high = middle
            else:
                low = middle + 1
        return high


def searchable(words: str, prose: bool) -> str:
    """In prose, case, accents and punctuation do not count, since the words may be dictated. In code they do."""
    return " ".join(text.words(words) if prose else text.tidy(words).split())


def occurrences(needle: str, haystack: str) -> list[int]:
    """Where `needle` stands as whole words."""
    found = []
    start = haystack.find(needle) if needle else -1
    while start >= 0:
        if not _is_inside_word(haystack, start) and not _is_inside_word(haystack, start + len(needle)):
            found.append(start)
        start = haystack.find(needle, start + 1)
    return found


def _is_inside_word(words: str, place: int) -> bool:
    """Chinese and Japanese put no spaces between words."""
    pair = words[max(0, place - 1) : place + 1]
    return len(pair) == 2 and place > 0 and pair.isalnum() and unicodedata.east_asian_width(pair[0]) != "W"
