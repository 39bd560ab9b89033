"""The one reader of transcripts, for importing them, checking quotations and searching."""

import json
import re
from datetime import UTC
from pathlib import PurePosixPath
from typing import NamedTuple

from covey.errors import BadFile
from covey.protocol.formats.text import printable, tidy
from covey.protocol.speech import captions, segments
from covey.protocol.speech.plain_text import read_plain_text
from covey.protocol.speech.spoken import SpokenLine

_SUBTITLES = (".srt", ".vtt", ".sbv")
_TABLES = (".tsv", ".csv")
SUFFIXES = (".txt", ".md", ".json", *_SUBTITLES, *_TABLES)
"""How the names of transcripts end."""
_UNKNOWN = (
    *(".htm", ".html", ".xml", ".rtf", ".jsonl", ".ndjson", ".json3", ".eml"),
    *(".ass", ".ssa", ".ttml", ".dfxp", ".sub", ".smi", ".scc", ".lrc", ".srv1", ".srv2", ".srv3", ".eaf", ".trs"),
)
"""Text whose markup would be taken for speech."""
_OPENS_AS_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"')


class Speech(NamedTuple):
    lines: list[SpokenLine]
    is_prose: bool = False
    """It is best shown as it is written: notes, a letter, an interview with no times."""


def read_speech(name: str, text: str) -> list[SpokenLine]:
    """What is said in the file. Empty for prose, which is to be taken as it is written.

    Raises `BadFile` for a file that is neither, such as JSON of an unknown kind.
    """
    speech = read_any(name, text)
    return [] if speech.is_prose else speech.lines


def read_any(name: str, text: str) -> Speech:
    """Like `read_speech`, but prose has its lines too, with any speakers that it names."""
    suffix = PurePosixPath(name).suffix.lower()
    text = tidy(text).replace("\r", "\n")
    if suffix in _UNKNOWN:
        raise BadFile(name, 1, f"covey does not read the {suffix} format.", segments.EXPORT_AGAIN)
    if suffix == ".json" or (suffix == ".txt" and _OPENS_AS_JSON.match(text)):
        return Speech(_read_json(name, text))
    if suffix in _TABLES or segments.OPENS_AS_TABLE.match(text):
        return Speech(segments.read_table(name, text))
    if captions.has_cues(text) or (suffix in _SUBTITLES and captions.is_timed(text)):
        return Speech(captions.read_captions(text))
    if suffix in _SUBTITLES:
        raise BadFile(name, 1, "the subtitles have no times.", "If it is plain text, end its name in .txt.")
    plain = read_plain_text(text)
    is_dialogue = suffix == ".txt" and plain.is_dialogue
    return Speech(plain.spoken, is_prose=not (plain.is_timed or is_dialogue))


def _read_json(name: str, text: str) -> list[SpokenLine]:
    from covey.protocol.chat_exports.reading import conversations

    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        line = error.lineno if isinstance(error, json.JSONDecodeError) else 1
        raise BadFile(name, line, "the file is not valid JSON; it may be cut short.", "Export it again.") from None
    chats = conversations(name, value)
    spoken = segments.read_segments(value) if chats is None else [line for chat in chats for line in chat.spoken(UTC)]
    if spoken is None:
        raise BadFile(name, 1, "this JSON is no transcript or chat export that covey knows.", segments.EXPORT_AGAIN)
    return [
        SpokenLine(number, line.time, _unescaped(line.speaker), _unescaped(line.text))
        for number, line in enumerate(spoken, 1)
    ]


def _unescaped(text: str) -> str:
    """JSON's escapes can hide line breaks, control characters and decomposed letters."""
    return printable(" ".join(tidy(text).split()))
