"""Transcripts as one searchable string.

Each distinct word becomes one character. A passage is then found by a plain substring search over a text that is
six times shorter and has a very large alphabet, and each spelling is normalised only once.
"""

import re
import sys
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from covey.checks.quotations import Piece, is_negation, words
from covey.errors import BadInput

MAX_OMITTED = 300
MAX_OMITTED_BY_SCRAP = 30
"""Beside a piece of one or two words, which could be found almost anywhere."""
MAX_REPLACED = 4

_CLINGING = ("nie", "ani", "bez")
"""Negations that govern only the next word."""
_NEW_FILE, _NEW_SPEAKER, _UNKNOWN = "\0", "\1", "\2"
_TIME = r"\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d{1,3})?"
_CUE = re.compile(rf"\n(?:[ \t]*\d+[ \t]*(\n)|(?<=\n\n)[^\n>]{{1,60}}(\n))?[ \t\[]*{_TIME} *--> *{_TIME}(?:\]|[^\n]*)")
_VOICE = re.compile(r"<v(?:\.\w+)* ([^>\n]{1,60})>")
_TAG = re.compile(r"</?[A-Za-z0-9][^<>\n]{0,80}>|\{\\an\d\}")
_NAME = r"[^\W\d_a-ząćęłńóśźż][\w.'’-]{0,25}+(?: [^\W_a-ząćęłńóśźż][\w.'’-]{0,25}+){0,3}+"
_STAMP = rf"[\[(]?{_TIME}(?: ?[-–] ?{_TIME})?[\])]?"
_LABEL = re.compile(
    rf"\n[ \t>*_#-]*+(?:{_STAMP}[ \t*_|–—-]*+)?+"
    rf"(?:\[?({_NAME})\]?[*_]*+(?:[ \t]+{_STAMP}[*_]*(?::|(?=[ \t]*\n))|(?: \([^()\n]{{1,30}}\))?:(?!\S*\w)))?"
)
_ASIDE = re.compile(rf"\[[^\[\]\n]{{1,60}}\]|\((?:{_TIME}|[^\W\d]+(?: [^\W\d]+){{0,2}})\)")


class Passage(NamedTuple):
    path: str
    line: int
    text: str


class _Alphabet(dict[str, str]):
    """From a run of non-blank text to the characters for its words."""

    def __init__(self) -> None:
        super().__init__({_NEW_SPEAKER: _NEW_SPEAKER})
        self.letters: dict[str, str] = {}
        self.negations: set[str] = set()

    def __missing__(self, token: str) -> str:
        spelt = ""
        for word in words(token):
            if word not in self.letters:
                if len(self.letters) + 3 > sys.maxunicode:
                    raise BadInput("The transcripts hold over a million different words.", "Narrow quotes.sources.")
                self.letters[word] = chr(len(self.letters) + 3)
                if is_negation(word):
                    self.negations.add(self.letters[word])
            spelt += self.letters[word]
        self[token] = spelt
        return spelt

    def spell(self, text: str) -> str:
        return "".join(map(self.__getitem__, text.split()))


def _without_cues(text: str) -> str:
    """Drop subtitle timings and markup. Here and below, every line keeps its number."""
    if "-->" in text:
        text = _CUE.sub(lambda cue: "\n\n" if cue.lastindex else "\n", text)
        text = text.replace("&nbsp;", " ").replace("&amp;", "&").replace("&gt;", " ").replace("&lt;", " ")
    return _TAG.sub("", _VOICE.sub(r"\1: ", re.sub("<br ?/?>", " ", text)))


def _speech(text: str) -> str:
    """Drop timestamps, speaker labels and asides such as [laughs], and mark where another person starts to speak."""
    speaker = ""

    def relabel(found: re.Match[str]) -> str:
        nonlocal speaker
        if not found[1] or found[1].lower() == speaker:
            return "\n"
        speaker = found[1].lower()
        return f"\n{_NEW_SPEAKER} "

    return _ASIDE.sub(" ", _LABEL.sub(relabel, text))


class _Reading:
    """One way of telling the words from the rest."""

    def __init__(self, texts: Mapping[str, str], alphabet: _Alphabet) -> None:
        self.paths, self.texts, self.alphabet = list(texts), list(texts.values()), alphabet
        spelt = [alphabet.spell(text) + _NEW_FILE for text in self.texts]
        self.starts = [0, *accumulate(map(len, spelt))]
        self.string = "".join(spelt)
        self._lines: dict[int, tuple[list[str], list[int]]] = {}

    def occurrences(self, needle: str, start: int = 0, end: int | None = None) -> Iterator[int]:
        while (start := self.string.find(needle, start, end) + 1) > 0:
            yield start - 1

    def holds(self, needles: Sequence[str], pieces: Sequence[Piece], whole: bool) -> bool:
        starts = (at for at in self.occurrences(needles[0]) if not (whole and self._follows_negation(at)))
        ends = {start + len(needles[0]) for start in starts}
        for previous, needle, piece in zip(needles, needles[1:], pieces[1:], strict=False):
            wide = MAX_OMITTED if min(len(previous), len(needle)) > 2 else MAX_OMITTED_BY_SCRAP
            reach = (wide if piece.after_omission else MAX_REPLACED) + len(needle)
            ends = {
                start + len(needle)
                for end in ends
                for start in self.occurrences(needle, end, end + reach)
                if self._may_omit(end, start)
            }
        return bool(ends)

    def _follows_negation(self, start: int) -> bool:
        return self.string[start - 1] in self.alphabet.negations and not self._may_omit(start - 1, start)

    def _may_omit(self, start: int, end: int) -> bool:
        """An omission stays in one file, and does not swallow the negation of the words that follow it."""
        if _NEW_FILE in self.string[start:end]:
            return False
        short, start = end - start <= 3, max(start, end - 3)
        if self.alphabet.negations.isdisjoint(self.string[start:end]):
            return True
        for distance, token in enumerate(reversed(self.passage(start, end).text.split())):
            if not token.rstrip("*_")[-1:].isalnum():
                break
            if any(is_negation(word) and (short or not distance or word not in _CLINGING) for word in words(token)):
                return False
        return True

    def passage(self, start: int, end: int) -> Passage:
        file = bisect_right(self.starts, start) - 1
        if file not in self._lines:
            lines = self.texts[file].split("\n")
            lengths = (len(self.alphabet.spell(line)) for line in lines)
            self._lines[file] = lines, list(accumulate(lengths, initial=self.starts[file]))
        lines, offsets = self._lines[file]
        first = bisect_right(offsets, start) - 1
        position, tokens = offsets[first], []
        for line in lines[first : bisect_right(offsets, end)]:
            for token in line.split():
                if start < position + len(self.alphabet[token]) and position < end:
                    tokens.append("/" if token == _NEW_SPEAKER else token)
                position += len(self.alphabet[token])
        return Passage(self.paths[file], first, " ".join(tokens))


class Transcripts:
    def __init__(self, texts: Mapping[str, str]) -> None:
        self._alphabet = _Alphabet()
        self._texts = {path: _without_cues("\n" + text) for path, text in texts.items()}
        self._spoken = _Reading({path: _speech(text) for path, text in self._texts.items()}, self._alphabet)
        self._written: _Reading | None = None

    def _needle(self, said: Sequence[str]) -> str:
        return "".join(self._alphabet.letters.get(word, _UNKNOWN) for word in said)

    def holds(self, pieces: Sequence[Piece], *, whole: bool = False) -> bool:
        """A `whole` statement may not begin right after a negation."""
        if self._spoken.holds([self._needle(piece.words) for piece in pieces], pieces, whole):
            return True
        # What looked like a label or an aside may have been said: "Powiedział: nie", "(chyba)".
        self._written = self._written or _Reading(self._texts, self._alphabet)
        return self._written.holds([self._needle(piece.words) for piece in pieces], pieces, whole)

    def closest(self, pieces: Sequence[Piece]) -> Passage | None:
        """The passage most like the quotation, or like its first piece that stands nowhere."""
        from rapidfuzz.distance import LCSseq

        string = self._spoken.string
        needles = [self._needle(piece.words) for piece in pieces]
        needle = next((needle for needle in needles if needle not in string), "".join(needles))[:80]
        slack = 3 + len(needle) // 4
        windows = [(max(0, start - slack), start + len(needle) + slack) for start in self._likely_starts(needle)]
        if not windows:
            return None
        start, end = max(windows, key=lambda window: LCSseq.similarity(needle, string[window[0] : window[1]]))
        parts = string[start:end].split(_NEW_FILE)
        best = max(range(len(parts)), key=lambda n: LCSseq.similarity(needle, parts[n]))
        start += sum(len(part) + 1 for part in parts[:best])
        shared = LCSseq.opcodes(needle, parts[best]).as_matching_blocks()[:-1]
        if not shared:
            return None
        head, tail = shared[0], shared[-1]
        first = max(0, head.b - head.a)
        last = min(len(parts[best]), tail.b + len(needle) - tail.a)
        return self._spoken.passage(start + first, start + last)

    def _likely_starts(self, needle: str) -> list[int]:
        """Where the needle would start, by the vote of its runs of words. A rarer run weighs more."""
        votes: Counter[int] = Counter()
        for size in (3, 2, 1):
            step = max(1, len(needle) // 12)
            for offset in range(0, len(needle) - size + 1, step):
                if _UNKNOWN not in (run := needle[offset : offset + size]):
                    places = [place for place, _ in zip(self._spoken.occurrences(run), range(200), strict=False)]
                    votes.update({place - offset: size * 1000 // len(places) for place in places})
            if votes and size < 3:
                break
        return [start for start, _ in votes.most_common(200)]
