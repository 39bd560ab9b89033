"""Transcripts as data: JSON or a table, with one segment of speech in each item or row."""

import csv
import html
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile
from typing import Any, NamedTuple

from covey.errors import BadFile
from covey.protocol.formats.text import counted
from covey.protocol.speech.clock import TIME, seconds_in, time_mark, to_the_second
from covey.protocol.speech.labels import Entry, with_speakers
from covey.protocol.speech.spoken import SpokenLine

EXPORT_AGAIN = "Export the transcript as text, SRT or WebVTT."
OPENS_AS_TABLE = re.compile(rf"start\tend\ttext\n|{TIME}\t[^\t\n]+\t[^\t\n]+\n{TIME}\t")
_LISTS = ("segments", "transcription", "chunks", "utterances")
"""Whisper and WhisperX, whisper.cpp, Transformers, AssemblyAI."""
_TEXTS = ("text", "sentence")
_SPEAKERS = ("speaker", "speaker_name")
_START_HEADINGS = ("start", "timestamp")
_BESIDE_TEXT = {"text", "usage", "language", "duration", "task", "words"}
_NUMBER = re.compile(r"\d{1,12}(?:[.,]\d+)?")
_REMARKED_TIME = re.compile(rf"\[({TIME})\]\s.*", re.DOTALL)
_ENTITY = re.compile(r"&#?\w+;")
_SAMPLE = 4000
_LONGEST_RECORDING = 1000 * 3600


class _Segment(NamedTuple):
    number: int
    time: str
    speaker: str
    text: str


def _spoken(segments: Sequence[_Segment]) -> list[SpokenLine]:
    """A segment with no speaker goes on from the one before."""
    entries = [Entry(part.time, [part.number], [" ".join(part.text.split())], part.speaker) for part in segments]
    return with_speakers(entries)


def read_segments(value: object) -> list[SpokenLine] | None:
    """From parsed JSON. Nothing if it is no transcript."""
    key = next((key for key in _LISTS if isinstance(value.get(key), list)), "") if isinstance(value, dict) else ""
    items = value[key] if isinstance(value, dict) and key else value
    if isinstance(items, dict) and isinstance(items.get("text"), str) and items.keys() <= _BESIDE_TEXT:
        sentences = re.split(r"(?<=[.?!])\s+", items["text"])
        return _spoken([_Segment(number, "", "", text) for number, text in enumerate(sentences, 1)])
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        return None
    segments = []
    for number, item in enumerate(items, 1):
        text = _first(item, _TEXTS) or ""
        if not isinstance(text, str) or item.keys().isdisjoint(_TEXTS):
            return None
        speaker = _first(item, _SPEAKERS)
        name = "" if speaker is None else " ".join(str(speaker).split())
        time = _start(item, in_milliseconds=key == "utterances")
        segments.append(_Segment(number, time, f"Speaker {name}" if name.isdigit() else name, text))
    is_transcript = any(segment.time for segment in segments) or (key and not segments)
    return _spoken(segments) if is_transcript else None


def _first(item: dict[str, Any], keys: Iterable[str]) -> object:
    return next((item[key] for key in keys if item.get(key) is not None), None)


def _start(item: dict[str, Any], *, in_milliseconds: bool) -> str:
    start = _first(item, ("start", "start_time", "startTime", "timestamp", "timestamps"))
    if isinstance(start, dict):
        start = start.get("from")
    elif isinstance(start, list) and start:
        start = start[0]
    if isinstance(start, str):
        start = float(start.replace(",", ".")) if _NUMBER.fullmatch(start) else seconds_in(start)
    elif isinstance(start, int) and in_milliseconds:
        start //= 1000
    return time_mark(start) if isinstance(start, int | float) and 0 <= start < _LONGEST_RECORDING else ""


def read_table(name: str, text: str) -> list[SpokenLine]:
    """Columns are known by what they hold, since their headings may be in any language."""
    rows = list(dropwhile(_is_title, _rows(name, text)))
    if not rows and not text.strip():
        return []
    unknown = BadFile(name, 1, "the table is no transcript: it needs a column of times and one of words.", EXPORT_AGAIN)
    if not rows:
        raise unknown
    headings = [""] * len(rows[0].cells)
    if not any(map(_is_time, rows[0].cells)):
        headings = [cell.lower() for cell in rows.pop(0).cells]
    for row in rows:
        if len(row.cells) != len(headings):
            problem = f"the row has {counted(len(row.cells), 'cell')}, and the first has {len(headings)}."
            raise BadFile(name, row.number, problem, EXPORT_AGAIN)
    if not rows and "text" in headings:
        return []
    columns = [_column(heading, [row.cells[n] for row in rows]) for n, heading in enumerate(headings)]
    start = next((column for column in columns if _holds_start(column)), None)
    worded = _speakers_and_words(columns)
    if not start or len(worded) not in (1, 2):
        raise unknown
    speakers = [cell.rstrip(":") for cell in worded[0].cells] if len(worded) == 2 else [""] * len(rows)
    return _spoken(list(map(_Segment, [row.number for row in rows], _times(start.cells), speakers, worded[-1].cells)))


class _Column(NamedTuple):
    heading: str
    cells: list[str]


def _column(heading: str, cells: list[str]) -> _Column:
    """In a column that is headed as times, a remark may follow one: `[00:03:43] the interview begins`."""
    if not heading.startswith(_START_HEADINGS):
        return _Column(heading, cells)
    return _Column(heading, [_REMARKED_TIME.sub(r"\1", cell) for cell in cells])


def _holds_only_times(column: _Column) -> bool:
    return all(_is_time(cell.strip("[]")) for cell in column.cells if cell)


def _holds_start(column: _Column) -> bool:
    """Numbers under another heading may be anything, such as prices."""
    if not _holds_only_times(column):
        return False
    marks = ":" if column.heading else ":."
    is_named = column.heading.startswith(_START_HEADINGS)
    return is_named or any(mark in cell for cell in column.cells for mark in marks)


def _speakers_and_words(columns: Sequence[_Column]) -> list[_Column]:
    """In that order. Further columns, such as tags, are left out only if the headings tell which these two are."""
    named = [column for headings in (_SPEAKERS, (*_TEXTS, "words")) for column in columns if column.heading in headings]
    if len(named) == 2:
        return named
    worded = [column for column in columns if not _holds_only_times(column)]
    worded.sort(key=lambda column: (len(set(column.cells)), len("".join(column.cells))))
    if not worded or len(set(worded[-1].cells)) < len(worded[-1].cells) / 2:
        return []  # speech does not repeat itself so much
    return [*(column for column in worded[:-1] if not _is_one_remark(column)), worded[-1]]


def _is_one_remark(column: _Column) -> bool:
    """Such as "checked" in every row."""
    return len(set(column.cells)) == 1 and column.cells[0].islower()


class _TableRow(NamedTuple):
    number: int
    cells: list[str]


def _rows(name: str, text: str) -> Iterator[_TableRow]:
    """Whisper quotes no cell, so there a quotation mark is part of the speech."""
    delimiter = max("\t;,", key=lambda mark: sum(mark in line for line in text[:_SAMPLE].split("\n")))
    is_unquoted = delimiter == "\t" and not text.startswith('"')
    reader = csv.reader(
        io.StringIO(text),
        delimiter=delimiter,
        quoting=csv.QUOTE_NONE if is_unquoted else csv.QUOTE_MINIMAL,
        strict=True,
    )
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield _TableRow(reader.line_num, [_plain(cell).strip() for cell in cells])
    except csv.Error as error:
        raise BadFile(name, reader.line_num, f"the table is damaged: {error}.", EXPORT_AGAIN) from None


def _plain(cell: str) -> str:
    """A table that was made for a web page holds entities such as `&#8212;`."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), cell)


def _is_title(row: _TableRow) -> bool:
    return sum(1 for cell in row.cells if cell) == 1


def _is_time(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell)) or seconds_in(cell) is not None


def _times(cells: Sequence[str]) -> list[str]:
    """Whole numbers are milliseconds, as Whisper writes them. Those with a fraction are seconds."""
    unit = 1000 if all(cell.isdigit() for cell in cells if cell) else 1
    return [
        time_mark(float(cell.replace(",", ".")) / unit) if _NUMBER.fullmatch(cell) else to_the_second(cell.strip("[]"))
        for cell in cells
    ]
