"""Transcripts as data: JSON or a table, with one segment of speech in each item or row."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from covey.errors import BadFile
from covey.protocol.speech.clock import seconds_in, time_mark, to_the_second
from covey.protocol.speech.labels import Entry, with_speakers
from covey.protocol.speech.spoken import SpokenLine

EXPORT_AGAIN = "Export the transcript as text, SRT or WebVTT."
WHISPER_TABLE = "start\tend\ttext\n"
_LISTS = ("segments", "transcription", "chunks", "utterances")
"""Whisper and WhisperX, whisper.cpp, Transformers, AssemblyAI."""
_TEXTS = ("text", "sentence")
_SPEAKERS = ("speaker", "speaker_name")
_BESIDE_TEXT = {"text", "usage", "language", "duration", "task", "words"}
_NUMBER = re.compile(r"\d{1,12}(?:[.,]\d+)?")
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
        text = _first(item, _TEXTS)
        if not isinstance(text, str):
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
        start = seconds_in(start)
    elif isinstance(start, int) and in_milliseconds:
        start //= 1000
    return time_mark(start) if isinstance(start, int | float) and 0 <= start < _LONGEST_RECORDING else ""


def read_table(name: str, text: str) -> list[SpokenLine]:
    """Columns are known by what they hold, since their headings may be in any language."""
    rows = list(_rows(name, text))
    unknown = BadFile(name, 1, "the table is no transcript: it needs a column of times and one of words.", EXPORT_AGAIN)
    if not rows:
        return []
    has_heading = not any(map(_is_time, rows[0].cells))
    headings = [cell.lower() for cell in rows[0].cells] if has_heading else [""] * len(rows[0].cells)
    body = rows[1:] if has_heading else rows
    for row in body:
        if len(row.cells) != len(headings):
            problem = f"the row has {len(row.cells)} cells, and the first has {len(headings)}."
            raise BadFile(name, row.number, problem, EXPORT_AGAIN)
    if not body and "text" in headings:
        return []
    columns = [[row.cells[n] for row in body] for n in range(len(headings))]
    timed = [n for n, cells in enumerate(columns) if all(_is_time(cell) for cell in cells if cell)]
    starts = [n for n in timed if headings[n].startswith("start") or any(":" in cell for cell in columns[n])]
    worded = sorted(set(range(len(columns))) - set(timed), key=lambda n: len(set(columns[n])) + (headings[n] == "text"))
    if len(worded) == 2 and len(set(columns[worded[0]])) == len(set(columns[worded[1]])):
        worded.sort(key=lambda n: len("".join(columns[n])))
    if not starts or len(worded) not in (1, 2):
        raise unknown
    times = _times(columns[starts[0]])
    speakers = columns[worded[0]] if len(worded) == 2 else [""] * len(body)
    return _spoken(list(map(_Segment, [row.number for row in body], times, speakers, columns[worded[-1]])))


class _TableRow(NamedTuple):
    number: int
    cells: list[str]


def _rows(name: str, text: str) -> Iterator[_TableRow]:
    """Whisper quotes no cell, so there a quotation mark is part of the speech."""
    delimiter = max("\t;,", key=text.lstrip().partition("\n")[0].count)
    quoting = csv.QUOTE_NONE if delimiter == "\t" and not text.startswith('"') else csv.QUOTE_MINIMAL
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, quoting=quoting, strict=True)
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield _TableRow(reader.line_num, [cell.strip() for cell in cells])
    except csv.Error as error:
        raise BadFile(name, reader.line_num, f"the table is damaged: {error}.", EXPORT_AGAIN) from None


def _is_time(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell)) or seconds_in(cell) is not None


def _times(cells: Sequence[str]) -> list[str]:
    """Whole numbers are milliseconds, as Whisper writes them. Those with a fraction are seconds."""
    unit = 1000 if all(cell.isdigit() for cell in cells if cell) else 1
    return [
        time_mark(float(cell.replace(",", ".")) / unit) if _NUMBER.fullmatch(cell) else to_the_second(cell)
        for cell in cells
    ]
