"""Who speaks. A label is known by its place and by how regularly the file uses it, so its language does not matter."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from covey.protocol.speech.clock import TIME
from covey.protocol.speech.spoken import SpokenLine
from covey.protocol.speech.verbs import SPEECH_VERB

MOST = 0.8
"""A form that this share of a file's entries have is the file's own."""
_FEW = 0.05
_TAG = re.compile(r"</?[A-Za-z0-9][^<>\n]{0,80}>|\{\\an\d\}")
_BREAK = re.compile("<br ?/?>")
_TIME_IN_BRACKETS = re.compile(rf" ?\[{TIME}\]")
_LABEL = re.compile(r"[>*_#\s-]*+([^\s:：][^:：]{0,80}+)(?::[*_]*+(?!\S*\w)|：)")
_REMARK = re.compile(r" ?\([^()]{1,40}\)$")
_CAPITALISED = re.compile(r"(?:[^\W\d_][\w.'’-]{0,25},?)(?: [^\W_][\w.'’-]{0,25}){0,3}")
_MOST_WORDS = 7


class Entry(NamedTuple):
    """The lines from one time to the next."""

    time: str
    numbers: list[int]
    lines: list[str]
    speaker: str = ""
    """If a name stood beside the time."""


def without_markup(text: str) -> str:
    return _TAG.sub("", _BREAK.sub(" ", text))


def as_name(label: str) -> str:
    """The label without its markup and a remark such as `(guest)`. Empty if it is too long or ends a sentence."""
    name = _REMARK.sub("", label.strip(" \t*_#>:|–—-").replace("\\", "")).strip(" *_")
    if name.startswith("[") and name.endswith("]"):
        name = _REMARK.sub("", name[1:-1])
    words = name.split()
    is_sentence = name.endswith(("?", "!", ",", "…")) or (name.endswith(".") and len(words[-1]) > len("Jr."))
    return "" if is_sentence or len(words) > _MOST_WORDS or not re.search(r"\w", name) else " ".join(words)


def is_capitalised(name: str) -> bool:
    """Like `Marta`, `Sowa, Irena` or `SPEAKER_01`, and unlike the start of a sentence."""
    if not _CAPITALISED.fullmatch(name) or SPEECH_VERB.fullmatch(name.lower()):
        return False
    return not any(word[0].islower() for word in name.split())


def _has_ends_of_name(name: str) -> bool:
    """Like `Ute von Berg` or `Osoba mówiąca 1`."""
    words = name.split()
    return is_capitalised(words[0]) and (is_capitalised(words[-1]) or words[-1].isdigit())


def are_names(candidates: Sequence[str]) -> bool:
    """Whether what stands in the same place in each entry is the speakers: nearly always a name, and few of them."""
    names = [name for name in candidates if name]
    if len(names) < max(2, MOST * len(candidates)):
        return False
    distinct = set(names)
    return len(distinct) <= len(names) / 2 or all(map(is_capitalised, distinct))


def with_speakers(entries: Sequence[Entry]) -> list[SpokenLine]:
    """A speaker goes on until the next is named."""
    entries = _with_names_on_own_lines(entries)
    labels = {} if _are_headed(entries) else _labels(entries)
    spoken = []
    speaker = ""
    for entry in entries:
        speaker = entry.speaker or speaker
        for number, line in zip(entry.numbers, entry.lines, strict=True):
            speaker, said = labels.get(number) or (speaker, line)
            if "[" in said:
                said = _TIME_IN_BRACKETS.sub("", said)
            if "  " in said or "\t" in said:
                said = " ".join(said.split())
            said = said.strip()
            if said:
                spoken.append(SpokenLine(number, entry.time, speaker, said))
    return spoken


def _are_headed(entries: Sequence[Entry]) -> bool:
    timed = [entry for entry in entries if entry.time]
    return sum(1 for entry in timed if entry.speaker) > MOST * len(timed)


def _with_names_on_own_lines(entries: Sequence[Entry]) -> Sequence[Entry]:
    """Find names on the line below each time, or on the line above it."""
    timed = [entry for entry in entries if entry.time]
    if sum(1 for entry in timed if len(entry.lines) > 1 and not entry.speaker) < MOST * (len(timed) - 1):
        return entries
    if are_names([_alone(entry.lines[0]) if len(entry.lines) > 1 else "" for entry in timed]):
        return [_named_by_first_line(entry) for entry in entries]
    above = [_alone(entry.lines[-1]) if entry.lines else "" for entry in entries[:-1]]
    if not are_names(above) or entries[0].time:
        return entries
    named = []
    for entry, speaker, next_speaker in zip(entries, ["", *above], [*above, ""], strict=True):
        end = -1 if next_speaker else None
        named.append(Entry(entry.time, entry.numbers[:end], entry.lines[:end], speaker))
    return named


def _alone(line: str) -> str:
    return "" if ": " in line else as_name(line)


def _named_by_first_line(entry: Entry) -> Entry:
    name = _alone(entry.lines[0]) if entry.time and len(entry.lines) > 1 else ""
    return Entry(entry.time, entry.numbers[1:], entry.lines[1:], name) if name else entry


class _Label(NamedTuple):
    number: int
    name: str
    said: str
    may_be_wrapped: bool
    """It has no markup, and goes on in lower case right below another line, as in "Myślę: trzeba iść"."""


def _candidates(entries: Sequence[Entry]) -> list[_Label]:
    names: dict[str, str] = {}
    found = []
    for entry in entries:
        before = -1
        for number, line in zip(entry.numbers, entry.lines, strict=True):
            label = _LABEL.match(line) if ":" in line or "：" in line else None
            if label:
                if label[1] not in names:
                    names[label[1]] = as_name(label[1])
                name = names[label[1]]
                said = line[label.end() :].lstrip()
                may_be_wrapped = before == number - 1 and label[0] == f"{name}:" and said[:1].islower()
                if name:
                    found.append(_Label(number, name, said, may_be_wrapped))
            before = number
    return found


def _labels(entries: Sequence[Entry]) -> dict[int, tuple[str, str]]:
    """For each line that opens with `Name:`, the name and the rest."""
    candidates = _candidates(entries)
    if not candidates:
        return {}
    uses = Counter(label.name for label in candidates)
    by_line = {label.number: label.name for label in candidates}
    timed = [entry.numbers[0] for entry in entries if entry.time and entry.numbers]
    openings = [by_line.get(number, "") for number in timed or (n for entry in entries for n in entry.numbers)]
    names = {name for name in uses if is_capitalised(name) or (uses[name] > 1 and _has_ends_of_name(name))}
    if are_names(openings) or (len(openings) > 1 and all(openings)):
        regular = {*openings, *(name for name in uses if uses[name] > 1)}
        names |= {name for name in regular if not SPEECH_VERB.fullmatch(name.lower())}
    elif timed and not openings[0] and sum(uses[name] for name in names) < max(2, _FEW * len(timed)):
        return {}  # nobody is named, and a few cues happen to start like "Uwaga: pies"
    return {
        label.number: (label.name, label.said)
        for label in candidates
        if label.name in names and not (label.may_be_wrapped and uses[label.name] == 1 and label is not candidates[0])
    }
