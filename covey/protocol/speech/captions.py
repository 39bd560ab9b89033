"""Subtitles: SRT, WebVTT, SBV, and the same cues in a text file."""

import html
import re
from collections.abc import Iterable, Iterator

from covey.protocol.speech.clock import TIME, to_the_second
from covey.protocol.speech.labels import Entry, with_speakers, without_markup
from covey.protocol.speech.rolling import Cue, without_repeats
from covey.protocol.speech.spoken import SpokenLine

_TIMING = re.compile(
    rf"\n[ \t]*+(?=\d)(?:(\d++:[\w:.,]++) *--> *([\w:.,]++)(?:[ \t]+\w+:\S+)*|({TIME}),({TIME})(?=[ \t]*\n))"
)
_NOT_SHOWN = re.compile(r"\n(?:WEBVTT|(?<=\n\n)(?:NOTE|STYLE|REGION))(?=\s).*(?:\n(?!.*-->).+)*")
_VOICE = re.compile(r"<v(?:\.[\w-]+)*[ \t]+([^>\n]{1,120})>")
_VOICE_MARK = "\0"
"""On both sides of the name in a voice tag, once the other tags are gone."""
_LONGEST_CUE_NAME = 80
_MOST_LINES_OF_A_CUE = 15


def has_cues(text: str) -> bool:
    """Whether it is subtitles, and not prose that shows a cue as an example."""
    return text.count("-->") * _MOST_LINES_OF_A_CUE > text.count("\n") and _TIMING.search(f"\n{text}\n") is not None


def read_captions(text: str) -> list[SpokenLine]:
    text = f"\n{text}\n".replace(_VOICE_MARK, " ")
    if text.startswith("\nWEBVTT"):
        text = _NOT_SHOWN.sub(lambda block: "\n" * block[0].count("\n"), text)
    cues = without_repeats(list(_cues(text)))
    entries = [Entry(to_the_second(cue.start), cue.numbers, cue.lines) for cue in cues if cue.lines]
    return list(_with_voices(entries)) if _VOICE.search(text) else with_speakers(entries)


def is_timed(text: str) -> bool:
    """Whether a file that is named as subtitles has a cue, or has nothing that needs one."""
    return text.startswith("WEBVTT") or not text.strip() or _TIMING.search(f"\n{text}\n") is not None


def _cues(text: str) -> Iterator[Cue]:
    """What stands before the first time is a cue too, with no time."""
    parts = ["", "", "", "", *_TIMING.split(text)]
    is_numbered = parts[4].strip().rpartition("\n")[2].isdigit()
    first_line = 0
    for n in range(0, len(parts), 5):
        written = parts[n + 4]
        lines = _shown(written).split("\n")
        next_first_line = first_line + len(lines)
        if n + 5 < len(parts) and len(lines) > 1:
            stands_apart = written.rpartition("\n")[0].endswith("\n") and len(lines[-1]) <= _LONGEST_CUE_NAME
            names_next_cue = stands_apart and (len(lines) > 3 or " " not in lines[-1] or not n)
            if names_next_cue or ((is_numbered or not n) and lines[-1].strip().isdigit()):
                lines.pop()
        numbers = [number for number, line in enumerate(lines, first_line) if line and not line.isspace()]
        if numbers:
            said = [lines[number - first_line].strip() for number in numbers]
            yield Cue(parts[n] or parts[n + 2], parts[n + 1] or parts[n + 3], numbers, said, written)
        first_line = next_first_line


def _shown(written: str) -> str:
    """The text without tags and entities, on the same lines. Captions put `>>` where somebody else starts to speak."""
    if "<" in written or "{" in written:
        written = without_markup(_VOICE_MARK.join(_VOICE.split(written)))
    if "&" in written:
        written = "\n".join(html.unescape(line).replace("\n", " ") for line in written.split("\n"))
    return written.replace(">>", " ")


def _with_voices(entries: Iterable[Entry]) -> Iterator[SpokenLine]:
    speaker = ""
    for entry in entries:
        for number, line in zip(entry.numbers, entry.lines, strict=True):
            for n, part in enumerate(line.split(_VOICE_MARK)):
                text = " ".join(part.split())
                if n % 2:
                    speaker = text
                elif text:
                    yield SpokenLine(number, entry.time, speaker, text)
