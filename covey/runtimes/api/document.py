"""A file as a role is shown it: numbered lines, or for a transcript, passages of speech with one time each."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from covey.protocol.formats.text import BOM, lines, word_count
from covey.protocol.formats.transcript import SpokenLine, speech

_PASSAGE = 600
"""A passage of speech gets no further line once it has this many characters."""


def shown(text: str) -> str:
    return unicodedata.normalize("NFC", text.removeprefix(BOM)).replace("\r\n", "\n")


class NumberedLine(NamedTuple):
    number: int
    text: str

    def __str__(self) -> str:
        return f"{self.number}\t{self.text}" if self.text else ""


def heading(line: SpokenLine) -> str:
    """When it was said, and by whom."""
    time = f"[{line.time}] " if line.time else ""
    return f"{time}{line.speaker}: " if line.speaker else time


def _passages(spoken: Sequence[SpokenLine]) -> Iterator[NumberedLine]:
    if not spoken:
        return
    first = spoken[0]
    text = first.text
    for line in spoken[1:]:
        if line.speaker == first.speaker and len(text) < _PASSAGE:
            text += f" {line.text}"
        else:
            yield NumberedLine(first.number, heading(first) + text)
            first = line
            text = line.text
    yield NumberedLine(first.number, heading(first) + text)


@dataclass(frozen=True)
class ShownFile:
    name: str
    written: str
    raw: bool = False
    """Show even a transcript as it is written."""

    @cached_property
    def spoken(self) -> list[SpokenLine]:
        return [] if self.raw else speech(self.name, self.written)

    @cached_property
    def parts(self) -> list[str]:
        """The pieces of `text`: one for each line, or in a transcript for each spoken line."""
        if not self.spoken:
            return lines(self.written)
        parts = []
        speaker = ""
        for line in self.spoken:
            parts.append(f"{line.text} " if line.speaker == speaker else f"{line.speaker}: {line.text} ")
            speaker = line.speaker
        return parts

    @cached_property
    def starts(self) -> list[int]:
        """Where each part starts in `text`, and where the last one ends."""
        return [0, *accumulate(map(len, self.parts))]

    @cached_property
    def text(self) -> str:
        """What is searched. A transcript is one line, so that a phrase is found across its cues."""
        return "".join(self.parts) if self.spoken else self.written

    def number(self, part: int) -> int:
        return self.spoken[part].number if self.spoken else part + 1

    def rows(self, first: int, end: int) -> list[NumberedLine]:
        """The parts from `first` up to `end`, as they are shown."""
        if self.spoken:
            return list(_passages(self.spoken[first:end]))
        return [NumberedLine(n, text.removesuffix("\n")) for n, text in enumerate(self.parts[first:end], first + 1)]

    def word_count(self) -> int:
        return word_count(" ".join(line.text for line in self.spoken) or self.written)
