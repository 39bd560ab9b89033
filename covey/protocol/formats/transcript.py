"""Transcripts and subtitles: telling what was said from the times, labels and markup around it."""

import re
from typing import NamedTuple

TIME = r"\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d{1,3})?"
_CUE = re.compile(rf"\n(?:[ \t]*\d+[ \t]*(\n)|(?<=\n\n)[^\n>]{{1,60}}(\n))?[ \t\[]*{TIME} *--> *{TIME}(?:\]|[^\n]*)")
_VOICE = re.compile(r"<v(?:\.\w+)* ([^>\n]{1,60})>")
_TAG = re.compile(r"</?[A-Za-z0-9][^<>\n]{0,80}>|\{\\an\d\}")
_NAME = r"[^\W\d_a-ząćęłńóśźż][\w.'’-]{0,25}+(?: [^\W_a-ząćęłńóśźż][\w.'’-]{0,25}+){0,3}+"
_STAMP = rf"[\[(]?{TIME}(?: ?[-–] ?{TIME})?[\])]?"
LABEL = re.compile(
    rf"\n[ \t>*_#-]*+(?:{_STAMP}[ \t*_|–—-]*+)?+"
    rf"(?:\[?({_NAME})\]?[*_]*+(?:[ \t]+{_STAMP}[*_]*(?::|(?=[ \t]*\n))|(?: \([^()\n]{{1,30}}\))?:(?!\S*\w)))?"
)
_TIME_IN_BRACKETS = re.compile(rf" ?\[{TIME}\]")
_FEWEST_TIMES = 10


class SpokenLine(NamedTuple):
    number: int
    time: str
    """The last time that the file gave up to this line, to the second."""
    speaker: str
    text: str


def without_cues(text: str) -> str:
    """Drop subtitle timings and markup. Every line keeps its number. `text` starts with a line feed."""
    if "-->" in text:
        text = _CUE.sub(lambda cue: "\n\n" if cue.lastindex else "\n", text)
        text = text.replace("&nbsp;", " ").replace("&amp;", "&").replace("&gt;", " ").replace("&lt;", " ")
    return _TAG.sub("", _VOICE.sub(r"\1: ", re.sub("<br ?/?>", " ", text)))


def speech(name: str, text: str) -> list[SpokenLine]:
    """The lines on which something is said. Empty unless it is subtitles, or a text with a time on every fifth line."""
    is_subtitles = name.lower().endswith((".srt", ".vtt"))
    if not (is_subtitles or name.lower().endswith((".txt", ".md"))) or len(re.findall(r":\d\d", text)) < 2:
        return []
    has_cues = _CUE.search(f"\n{text}") is not None
    written = text.split("\n")
    spoken = []
    time = speaker = ""
    times = 0
    for number, (whole, line) in enumerate(zip(written, without_cues(f"\n{text}").split("\n")[1:], strict=True), 1):
        label = LABEL.match(f"\n{line}\n")
        assert label
        timing = whole if "-->" in whole else ""
        stamp = re.search(TIME, timing if has_cues else label[0])
        if stamp:
            time = re.split("[.,]", stamp[0])[0]
            times += 1
        speaker = label[1] or speaker
        # Between cues, a time at the start of a line is one that somebody said.
        if label[1] or (stamp and not has_cues):
            line = line[label.end() - 1 :].lstrip("*_")
        said = " ".join(_TIME_IN_BRACKETS.sub("", line).split())
        if said:
            spoken.append(SpokenLine(number, time, speaker, said))
    filled = sum(1 for line in written if line.strip())
    return spoken if is_subtitles or times >= max(_FEWEST_TIMES, filled / 5) else []
