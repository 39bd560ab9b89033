"""The log at the end of a task's file: people's and roles' notes, and covey's history lines.

A note is `- TIME NAME: text` and a history line is `- TIME (text)`. Further lines of either are indented.
"""

import re
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from covey.protocol.formats.times import stamp

# Patterns that start with a line feed are many times quicker on a long log than those that start with `^`.
_ITEM_START = re.compile(r"\n(?=- )")
_HISTORY_START = re.compile(r"- \S+Z \(")
_ITEM = re.compile(r"(?s)- (?P<at>\S+Z) (?:\((?P<history>.*)\)|(?P<by>[^\s:]+): (?P<note>.*))")
_NOT_SEARCHED = re.compile(r"\n- \S+ (?:\(.*|\S+)")


class LogItem(NamedTuple):
    at: datetime | None
    """`None` for an item that somebody typed in another form."""
    by: str
    """Empty for a history line."""
    text: str


def line(now: datetime, text: str) -> str:
    return f"- {stamp(now)} " + "\n  ".join(text.splitlines()) + "\n"


def items(log: str) -> list[LogItem]:
    return [_parsed(item) for item in _split(log)]


def notes(log: str) -> list[str]:
    """What people and roles wrote, as it stands in the file."""
    return [item for item in _split(log) if not _HISTORY_START.match(item)]


def searchable(log: str) -> str:
    """The notes' own words, without times, names and history lines."""
    return _NOT_SEARCHED.sub("\n", f"\n{log}").strip()


def _split(log: str) -> list[str]:
    return [item.rstrip() for item in _ITEM_START.split(log) if item.strip()]


def _parsed(item: str) -> LogItem:
    found = _ITEM.fullmatch(item.replace("\n  ", "\n"))
    if found:
        with suppress(ValueError):
            text = found["history"] or found["note"] or ""
            return LogItem(datetime.fromisoformat(found["at"]), found["by"] or "", text)
    return LogItem(None, "", item.removeprefix("- "))
