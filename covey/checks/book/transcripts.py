"""Transcripts as one searchable string.

Each distinct word becomes one character. A passage is then found by a plain substring search over a text that is
six times shorter and has a very large alphabet, and each spelling is normalised only once.
"""

import re
import sys
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import accumulate, groupby
from operator import attrgetter
from typing import NamedTuple

from covey.checks.book.quotations import Piece
from covey.checks.book.sense import COMMA, STOP, items, words
from covey.checks.book.unreadable import is_document
from covey.errors import BadFile, BadInput
from covey.protocol.speech.clock import TIME
from covey.protocol.speech.labels import without_markup
from covey.protocol.speech.reader import Speech, read_any
from covey.protocol.speech.spoken import SpokenLine

MAX_OMITTED = 300
MAX_OMITTED_BY_SHORT_PIECE = 30
"""Beside a piece of one or two words, which could be found almost anywhere."""
MAX_REPLACED = 4

_CHUNK = re.compile(r".{1,400}\S*", re.DOTALL)
"""Text is indexed in chunks, so that the punctuation around a word is found without reading its file again."""
_NEW_FILE = "\0"
_NEW_SPEAKER = "\1"
_UNKNOWN = "\2"
_NO_MASK = r"(?!\[(?:name|secret)\])"
"""What an import has masked was spoken, so a quotation cannot leave it out unmarked."""
_ASIDE = re.compile(rf"({_NO_MASK}\[[^\[\]\n]{{1,60}}\]|\((?:{TIME}|[^\W\d]+(?: [^\W\d]+){{0,2}})\))")


class Passage(NamedTuple):
    path: str
    line: int
    text: str


class SpeakerLabel(NamedTuple):
    line: int
    name: str


class Surroundings(NamedTuple):
    """A run of words and what stands on each side, as `sense.items`."""

    before: list[str]
    inside: list[str]
    after: list[str]


class _Alphabet(dict[str, str]):
    """From a run of non-blank text to the characters for its words."""

    def __init__(self) -> None:
        super().__init__({_NEW_SPEAKER: _NEW_SPEAKER, _NEW_FILE: _NEW_FILE})
        self.letters: dict[str, str] = {}

    def __missing__(self, token: str) -> str:
        spelt = ""
        for word in words(token):
            if word not in self.letters:
                if len(self.letters) + 3 > sys.maxunicode:
                    raise BadInput("The transcripts hold over a million different words.", "Narrow quotes.sources.")
                self.letters[word] = chr(len(self.letters) + 3)
            spelt += self.letters[word]
        self[token] = spelt
        return spelt

    def spell(self, text: str) -> str:
        return "".join(map(self.__getitem__, text.split()))

    def needle(self, said: Sequence[str]) -> str:
        return "".join(self.letters.get(word, _UNKNOWN) for word in said)


def said(path: str, text: str) -> str:
    """The speakers' names and words in one file. Nothing if it cannot be read."""
    try:
        return _as_written(read_any(path, text), text)
    except BadFile:
        return ""


def _joined(lines: Sequence[SpokenLine], label: Callable[[str], str]) -> str:
    """The words, each after as many line feeds as its line's number, and a label where another person starts."""
    parts = []
    number = 0
    speaker = ""
    for line in lines:
        parts.append("\n" * (line.number - number) or " ")
        number = line.number
        if line.speaker != speaker and line.speaker.lower() != speaker.lower():
            speaker = line.speaker
            parts.append(label(speaker))
        parts.append(line.text)
    return "".join(parts)


def _as_spoken(speech: Speech) -> tuple[str, set[str]]:
    """Without labels and asides such as [laughs], but with a mark where another person starts to speak.

    What was left out is returned too.
    """
    parts = _ASIDE.split(_joined(speech.lines, lambda _: f"{_NEW_SPEAKER} "))
    return " ".join(parts[::2]), {*parts[1::2], *map(attrgetter("speaker"), speech.lines)}


def _as_written(speech: Speech, text: str) -> str:
    return f"\n{without_markup(text)}" if speech.is_prose else _joined(speech.lines, lambda name: f"{name}: ")


class Reading:
    """The transcripts as one string, either with or without their labels and asides.

    A position in it counts words, and changes of speaker, through all the files.
    """

    def __init__(self, texts: Mapping[str, str], alphabet: _Alphabet) -> None:
        self._alphabet = alphabet
        self._chunks: list[Passage] = []
        spelt = []
        for path, text in texts.items():
            line = 0
            for chunk in _CHUNK.findall(text):
                self._chunks.append(Passage(path, line, chunk))
                spelt.append(alphabet.spell(chunk))
                line += chunk.count("\n")
            self._chunks.append(Passage(path, line, _NEW_FILE))
            spelt.append(_NEW_FILE)
        self._starts = [0, *accumulate(map(len, spelt))]
        self.string = "".join(spelt)

    def occurrences(self, needle: str, start: int = 0, end: int | None = None) -> Iterator[int]:
        while (start := self.string.find(needle, start, end) + 1) > 0:
            yield start - 1

    def places(self, pieces: Sequence[Piece]) -> list[dict[int, list[int]]]:
        """For each piece, where it may start, and where the next may start then. Empty if the pieces stand nowhere."""
        needles = [self._alphabet.needle(piece.words) for piece in pieces]
        found: list[dict[int, list[int]]] = [{start: [] for start in self.occurrences(needles[0])}]
        for previous, needle, piece in zip(needles, needles[1:], pieces[1:], strict=False):
            wide = MAX_OMITTED if min(len(previous), len(needle)) > 2 else MAX_OMITTED_BY_SHORT_PIECE
            reach = (wide if piece.after_omission else MAX_REPLACED) + len(needle)
            for start, following in found[-1].items():
                end = start + len(previous)
                nearby = self.occurrences(needle, end, end + reach)
                following += [at for at in nearby if _NEW_FILE not in self.string[end:at]]
            found.append({at: [] for following in found[-1].values() for at in following})
        for n in reversed(range(len(found) - 1)):
            alive = {start: [at for at in following if at in found[n + 1]] for start, following in found[n].items()}
            found[n] = {start: following for start, following in alive.items() if following}
        return found if found[0] else []

    def _tokens(self, start: int, end: int) -> Iterator[tuple[int, Passage]]:
        """The runs of non-blank text in the chunks that hold those positions, each with its own position."""
        for n in range(bisect_right(self._starts, start) - 1, min(bisect_left(self._starts, end), len(self._chunks))):
            path, first_line, text = self._chunks[n]
            position = self._starts[n]
            for line, part in enumerate(text.split("\n"), first_line):
                for token in part.split():
                    yield position, Passage(path, line, token)
                    position += len(self._alphabet[token])

    def passage(self, start: int, end: int) -> Passage:
        tokens = [
            token for at, token in self._tokens(start, end) if start < at + len(self._alphabet[token.text]) and at < end
        ]
        return tokens[0]._replace(text=" ".join(token.text for token in tokens).replace(_NEW_SPEAKER, "/").strip("/ "))

    def around(self, start: int, end: int, reach: int) -> Surroundings:
        """With up to `reach` words on each side, as far as the same person speaks."""
        first = max(0, start - reach)
        last = end + reach
        for border in (_NEW_FILE, _NEW_SPEAKER):
            first = max(first, self.string.rfind(border, first, start) + 1)
            if border in self.string[end:last]:
                last = self.string.index(border, end, last)
        found = Surroundings([], [], [])
        low = bisect_right(self._starts, first) - 1
        high = bisect_left(self._starts, last)
        position = self._starts[low]
        for item in items("".join(chunk.text for chunk in self._chunks[low:high]).replace(_NEW_SPEAKER, "speaker")):
            is_word = item not in (COMMA, STOP)
            if first <= position < last:
                if position < start or (position == start and not is_word):
                    found.before.append(item)
                elif position < end:
                    found.inside.append(item)
                else:
                    found.after.append(item)
            if is_word:
                position += 1
        return found


class SearchResult(NamedTuple):
    reading: Reading
    places: list[dict[int, list[int]]]
    """As `Reading.places` gives them."""


class Transcripts:
    def __init__(self, texts: Mapping[str, str], correct: Callable[[str], str] = str) -> None:
        """`correct` is applied to the words and the speakers' names. It must keep line feeds."""
        self.problems: list[str] = []
        """A finding for each file that could not be read."""
        self._correct = correct
        self._alphabet = _Alphabet()
        self._texts = {path: text.replace(_NEW_FILE, " ").replace(_NEW_SPEAKER, " ") for path, text in texts.items()}
        self._speech: dict[str, Speech] = {}
        for path, text in self._texts.items():
            try:
                if not is_document(path):
                    self._speech[path] = read_any(path, text)
            except BadFile as error:
                self.problems.append(str(error))
        spoken = {}
        left_out: set[str] = set()
        for path, speech in self._speech.items():
            text, unspoken = _as_spoken(speech)
            spoken[path] = correct(text)
            left_out |= unspoken
        self._left_out = set(words(correct("\n".join(left_out))))
        self._spoken = Reading(spoken, self._alphabet)

    @cached_property
    def _written(self) -> Reading:
        written = {path: self._correct(_as_written(speech, self._texts[path])) for path, speech in self._speech.items()}
        return Reading(written, self._alphabet)

    @cached_property
    def labels(self) -> dict[str, list[SpeakerLabel]]:
        """For each file, the lines on which another person starts to speak."""
        correct = cache(self._correct)
        return {
            path: [
                SpeakerLabel(next(lines).number, correct(speaker))
                for speaker, lines in groupby(speech.lines, attrgetter("speaker"))
                if speaker
            ]
            for path, speech in self._speech.items()
        }

    def find(self, pieces: Sequence[Piece]) -> SearchResult:
        places = self._spoken.places(pieces)
        may_be_written = any(word in self._left_out or word.isdigit() for piece in pieces for word in piece.words)
        if places or not may_be_written:
            return SearchResult(self._spoken, places)
        # What looked like a label or an aside may have been said: "Powiedział: nie", "(chyba)".
        return SearchResult(self._written, self._written.places(pieces))

    def closest(self, pieces: Sequence[Piece], margin: int = 0) -> Passage | None:
        """The passage most like the quotation, or like its first piece that stands nowhere, and `margin` more words."""
        from rapidfuzz.distance import LCSseq

        string = self._spoken.string
        needles = [self._alphabet.needle(piece.words) for piece in pieces]
        needle = next((needle for needle in needles if needle not in string), "".join(needles))[:80]
        slack = 3 + len(needle) // 4 + margin
        windows = [slice(max(0, start - slack), start + len(needle) + slack) for start in self._likely_starts(needle)]
        if not windows:
            return None
        nearest = max(windows, key=lambda window: LCSseq.similarity(needle, string[window]))
        parts = string[nearest].split(_NEW_FILE)
        best = max(range(len(parts)), key=lambda n: LCSseq.similarity(needle, parts[n]))
        start = nearest.start + sum(len(part) + 1 for part in parts[:best])
        shared = LCSseq.opcodes(needle, parts[best]).as_matching_blocks()[:-1]
        if not shared:
            return None
        head = shared[0]
        tail = shared[-1]
        first = max(0, head.b - head.a - margin)
        last = min(len(parts[best]), tail.b + len(needle) - tail.a + margin)
        return self._spoken.passage(start + first, start + last)

    def _likely_starts(self, needle: str) -> list[int]:
        """Where the needle would start, by the vote of its runs of words. A rarer run weighs more."""
        votes: Counter[int] = Counter()
        for size in (3, 2, 1):
            step = max(1, len(needle) // 12)
            for offset in range(0, len(needle) - size + 1, step):
                run = needle[offset : offset + size]
                if _UNKNOWN not in run:
                    places = [place for place, _ in zip(self._spoken.occurrences(run), range(200), strict=False)]
                    votes.update({place - offset: size * 1000 // len(places) for place in places})
            if votes and size < 3:
                break
        return [start for start, _ in votes.most_common(200)]
