"""Transcripts as meeting and recorder apps write them: text with a time, and often a name, now and then."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from covey.protocol.speech.clock import TIME, to_the_second
from covey.protocol.speech.labels import MOST, Entry, are_names, as_name, is_capitalised, with_speakers, without_markup
from covey.protocol.speech.spoken import SpokenLine

_DATE = r"\d{4}-\d\d-\d\d"
_STAMP = rf"(?P<bracket>\\?[\[(])?(?P<time>(?:{_DATE} )?{TIME}|{_DATE}(?=\]))(?: ?(?:-->|[-–]) ?{TIME})?(?:\\?[\])])?"
_TIME_FIRST = re.compile(rf"[ \t>*_#-]*+{_STAMP}(?: \{{#[^}}]*\}})?(?:[*_:]*+(?:[ \t|–—-]++|$)|(?<=\]))(?P<rest>.*)")
_NAME_FIRST = re.compile(rf"(?P<name>[^:]{{1,80}}?:?[*_]*)[ \t]+{_STAMP}[*_]*(?::[*_]*(?:[ \t]+(?P<rest>.*))?)?$")
_HAS_TIME = re.compile(r":\d\d|-\d\d\]")
_FOOTERS = re.compile(
    r"^[#* ]*(?:Transcribed by https://otter\.ai|(?:Transcription|Meeting) ended after \d"
    r"|This editable transcript was|.{1,60} stopped transcription$).*",
    re.MULTILINE,
)
_FOOT = 600
_FEWEST_TIMES = 10


class _Stamp(NamedTuple):
    time: str
    name: str
    """Stands before the time, or alone after it."""
    rest: str
    is_sentence: bool
    """It may be: words come first, and only a space sets the time apart from them."""
    is_time_of_day: bool
    """It may be: it has no brackets and no seconds, and words follow it."""


class PlainText(NamedTuple):
    spoken: list[SpokenLine]
    is_timed: bool
    """It has too many times to be prose that mentions some."""
    is_dialogue: bool
    """Nearly every line or paragraph opens with the name of one of a few speakers."""


def read_plain_text(text: str) -> PlainText:
    text = without_markup(text[:-_FOOT] + _FOOTERS.sub("", text[-_FOOT:]))
    lines = {number: line.strip() for number, line in enumerate(text.split("\n"), 1) if line and not line.isspace()}
    stamps = _stamps(lines)
    headings = {} if stamps else _names_above_paragraphs(lines)
    entries = [Entry("", [], [])]
    for number, line in lines.items():
        stamp = stamps.get(number) or headings.get(number)
        if stamp:
            entries.append(Entry(stamp.time, [], [], stamp.name))
        said = stamp.rest if stamp else line
        if said:
            entries[-1].numbers.append(number)
            entries[-1].lines.append(said)
    spoken = with_speakers(entries)
    sure = sum(1 for stamp in stamps.values() if not stamp.is_time_of_day)
    is_named = sum(1 for line in spoken if line.speaker) > MOST * len(spoken)
    relabelled = [line.speaker if line.text != lines[line.number] else "" for line in spoken]
    is_labelled = len(set(relabelled)) <= len(spoken) / 2 and are_names(relabelled)
    is_timed = (
        len(stamps) >= max(_FEWEST_TIMES, len(lines) / 5)
        or sure >= max(2, len(lines) / 5)
        or (is_named and sure >= max(1, len(lines) / 50))
        or (is_labelled and sure > 0)
    )
    return PlainText(spoken, is_timed, is_labelled or bool(headings))


def _names_above_paragraphs(lines: dict[int, str]) -> dict[int, _Stamp]:
    """What apps write when they are told to leave out the times."""
    firsts = [number for number in lines if number - 1 not in lines]
    names = {number: as_name(lines[number]) for number in firsts if number + 1 in lines and len(lines[number]) < 60}
    names = {number: name for number, name in names.items() if is_capitalised(name) or name[-1:].isdigit()}
    if len(names) < MOST * len(firsts) or len(set(names.values())) > len(names) / 2:
        return {}
    return {number: _Stamp("", name, "", False, False) for number, name in names.items()}


def _stamp(line: str) -> _Stamp | None:
    found = _TIME_FIRST.match(line)
    if found:
        rest = found["rest"]
        is_bare = not found["bracket"] and found["time"].count(":") == 1
        return _Stamp(to_the_second(found["time"]), "", rest, False, is_bare and bool(rest))
    found = _NAME_FIRST.match(line)
    name = as_name(found["name"]) if found else ""
    if found and name:
        is_sentence = line.startswith((f"{name} {found['time']}", f"{name} (", f"{name} [", f"{name}: "))
        return _Stamp(to_the_second(found["time"]), name, found["rest"] or "", is_sentence, False)
    return None


def _stamps(lines: dict[int, str]) -> dict[int, _Stamp]:
    """The lines that give a time. "We met at 10:30" is one only in a file where most times stand like that."""
    found = {number: _stamp(line) for number, line in lines.items() if _HAS_TIME.search(line, 0, 100)}
    stamps = {number: stamp for number, stamp in found.items() if stamp}
    uses = Counter(stamp.name for stamp in stamps.values())
    is_headed = uses[""] <= (1 - MOST) * len(stamps)
    names = {name for name, count in uses.items() if is_capitalised(name) or (is_headed and count > 1)}
    stamps = {number: stamp for number, stamp in stamps.items() if not stamp.is_sentence or stamp.name in names}
    if sum(1 for stamp in stamps.values() if stamp.is_time_of_day) < max(2, len(stamps) / 2):
        stamps = {number: stamp for number, stamp in stamps.items() if not stamp.is_time_of_day}
    return _with_names_after_times(stamps, list(lines))


def _with_names_after_times(stamps: dict[int, _Stamp], filled: Sequence[int]) -> dict[int, _Stamp]:
    """`00:00:05 Speaker 1`, with the words on the next line."""
    names = {
        number: as_name(stamps[number].rest)
        for number, following in pairwise(filled)
        if number in stamps and following not in stamps and not stamps[number].name and ": " not in stamps[number].rest
    }
    if not are_names([names.get(number, "") for number in stamps]):
        return stamps
    return {
        number: stamp._replace(name=names[number], rest="", is_time_of_day=False) if names.get(number) else stamp
        for number, stamp in stamps.items()
    }
