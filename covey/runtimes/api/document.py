"""A file as a role is shown it: numbered lines, or for a transcript, passages of speech with one time each."""

import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from covey.errors import BadFile
from covey.protocol.book.corrections import Corrections
from covey.protocol.formats.text import BOM, lines, word_count
from covey.protocol.speech.reader import SUFFIXES, read_speech
from covey.protocol.speech.spoken import SpokenLine, heading, paragraphs


def shown(text: str) -> str:
    return unicodedata.normalize("NFC", text.removeprefix(BOM)).replace("\r\n", "\n")


class NumberedLine(NamedTuple):
    number: int
    text: str

    def __str__(self) -> str:
        return f"{self.number}\t{self.text}" if self.text else ""


def _corrected(spoken: list[SpokenLine], corrections: Corrections) -> list[SpokenLine]:
    """The lines are corrected together, since a name may run over two cues."""
    if not spoken or not corrections:
        return spoken
    speakers = {speaker: corrections.apply(speaker) for speaker in {line.speaker for line in spoken}}
    texts = corrections.apply("\n".join(line.text for line in spoken)).split("\n")
    return [line._replace(speaker=speakers[line.speaker], text=text) for line, text in zip(spoken, texts, strict=True)]


@dataclass(frozen=True)
class ShownFile:
    name: str
    written: str
    raw: bool = False
    """Show even a transcript as it is written."""
    corrections: Corrections = field(default_factory=Corrections)

    @cached_property
    def spoken(self) -> list[SpokenLine]:
        """Empty for a file that is shown as it is written, such as prose or JSON that is no transcript."""
        if not self.raw and self.name.lower().endswith(SUFFIXES):
            with suppress(BadFile):
                return _corrected(read_speech(self.name, self.written), self.corrections)
        return []

    @cached_property
    def parts(self) -> list[str]:
        """The pieces of `text`: one for each line, or in a transcript for each spoken line."""
        if not self.spoken:
            return lines(self.text)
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
        return "".join(self.parts) if self.spoken else self.corrections.apply(self.written)

    def number(self, part: int) -> int:
        return self.spoken[part].number if self.spoken else part + 1

    def rows(self, first: int, end: int) -> list[NumberedLine]:
        """The parts from `first` up to `end`, as they are shown."""
        if self.spoken:
            return [NumberedLine(line.number, heading(line) + line.text) for line in paragraphs(self.spoken[first:end])]
        return [NumberedLine(n, text.removesuffix("\n")) for n, text in enumerate(self.parts[first:end], first + 1)]

    def word_count(self) -> int:
        return word_count(" ".join(line.text for line in self.spoken) or self.written)
