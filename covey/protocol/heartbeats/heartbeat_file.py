"""The lines of HEARTBEAT.md."""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from covey.errors import BadFile
from covey.protocol.formats.markdown import content_lines
from covey.protocol.formats.text import decode_leniently, fold, is_utf8, one_line, refuse_conflicts, suggest, tidy
from covey.protocol.heartbeats.schedule import Daily, Every, Window
from covey.protocol.layout import HEARTBEAT

MAX_LINE = 10_000
MAX_ENTRIES = 200


class Key(Enum):
    EVERY = auto()
    DAILY = auto()
    TITLE = auto()
    TASK = auto()
    PROBE = auto()
    WINDOW = auto()
    ROLE = auto()


def _keys(words: str) -> dict[str, Key]:
    """One language's words, given in the order of `Key`, with `/` between two spellings."""
    return {fold(word): key for key, spellings in zip(Key, words.split(), strict=True) for word in spellings.split("/")}


_GERMAN = _keys("alle täglich/taeglich titel aufgabe nur-wenn nur-zwischen rolle")
_LANGUAGES = (
    _GERMAN,
    _keys("every daily title task only-if only-between role"),
    _keys("co codziennie tytuł zadanie tylko-gdy tylko-między rola"),
)
_ALL_KEYS = {word: key for language in _LANGUAGES for word, key in language.items()}
_SCHEDULES: dict[Key, type[Every] | type[Daily]] = {Key.EVERY: Every, Key.DAILY: Daily}

_BULLET = re.compile(r"(?:[-*+•–—]|\d{1,3}[.)]) ?(?:\[[ xX]\] )?(?!\*)")
_WORD = re.compile(r"(?<!\S)(?:\*\*)?(?P<word>[\w-]+)(?:\*\*)? ?:(?:\*\*(?= ))?")
"""A word with a colon after it, perhaps in bold: a key, or just text."""
_SCHEDULE_LIKE = re.compile(r"\S{1,40}: ?\d")
_PROBE = re.compile(r"(?P<name>\w[\w.-]*)(?::(?P<argument>\S+))?")
_EXAMPLE = "An entry looks like `- every: 30m title: Inbox`, with its keys in one language."


class Heartbeat(NamedTuple):
    line: int
    schedule: Every | Daily
    title: str
    task: str = ""
    role: str = ""
    probe: str = ""
    argument: str = ""
    window: Window | None = None


class HeartbeatFile(NamedTuple):
    entries: tuple[Heartbeat, ...]
    problems: tuple[BadFile, ...]


def problem(line: int, text: str, hint: str = "") -> BadFile:
    return BadFile(HEARTBEAT, line, one_line(text, 480), one_line(hint, 480))


@lru_cache(maxsize=4)
def parse(data: bytes) -> HeartbeatFile:
    """A line that cannot be read becomes a problem, and the others still count."""
    entries: list[Heartbeat] = []
    problems: list[BadFile] = []
    try:
        text = tidy(decode_leniently(data, HEARTBEAT)).replace("\r", "\n").replace("\u200b", "")
        refuse_conflicts(text, HEARTBEAT)
        for number, (line, fenced) in enumerate(content_lines(text, HEARTBEAT), 1):
            if len(entries) + len(problems) > MAX_ENTRIES:
                raise BadFile(HEARTBEAT, number, f"there are more than {MAX_ENTRIES} entries; the rest is not read.")
            if fenced:
                continue
            try:
                entry = _read_line(number, " ".join(line.split()))
                if entry:
                    entries.append(entry)
            except ValueError as error:
                problems.append(problem(number, f"{error}.", _EXAMPLE))
    except BadFile as error:
        problems.append(error)
    return HeartbeatFile(tuple(entries), tuple(problems))


def _read_line(number: int, line: str) -> Heartbeat | None:
    """The line's entry, or `None` if it is prose. Raises `ValueError` if it is meant as an entry and has a mistake."""
    bullet = _BULLET.match(line)
    line = line[bullet.end() :] if bullet else line
    words = [fold(found["word"]) for found in _WORD.finditer(line[:MAX_LINE])]
    keys = [_ALL_KEYS[word] for word in words if word in _ALL_KEYS]
    opening_key = _ALL_KEYS.get(words[0]) if _WORD.match(line[:MAX_LINE]) else None
    # Prose may mention a key, so one key alone does not make an entry. Each of these does:
    opens_with_schedule = opening_key in _SCHEDULES
    is_line_of_keys = opening_key and len(keys) > 1
    is_item_with_title = bullet and Key.TITLE in keys
    has_misspelt_schedule = not opening_key and Key.TITLE in keys and _SCHEDULE_LIKE.match(line)
    if not (opens_with_schedule or is_line_of_keys or is_item_with_title or has_misspelt_schedule):
        return None
    if len(line) > MAX_LINE:
        raise ValueError(f"the line is longer than {MAX_LINE:,} characters")
    if not is_utf8(line):
        raise ValueError("the line is not UTF-8; save the file again with the UTF-8 encoding")
    # The schedule's word tells the line's language. German keys count in every language.
    errors = []
    for word in dict.fromkeys(word for word in words if _ALL_KEYS.get(word) in _SCHEDULES):
        language = next(language for language in _LANGUAGES if word in language)
        try:
            return _entry(number, _values(line, _GERMAN | language))
        except ValueError as error:
            errors.append(error)
    raise errors[0] if errors else ValueError("the entry has no schedule (`every:` or `daily:`)")


def _is_schedule(key: Key, text: str) -> bool:
    try:
        return key in _SCHEDULES and bool(_SCHEDULES[key].parse(text))
    except ValueError:
        return False


def _refuse_lost_conditions(line: str, language: dict[str, Key]) -> None:
    """A misspelt or foreign condition would pass for text, and the beat would fire without it."""
    conditions = [word for word, key in _ALL_KEYS.items() if key in (Key.PROBE, Key.WINDOW)]
    in_task = False
    for mark in _WORD.finditer(line):
        word = fold(mark["word"])
        key = language.get(word)
        if key:
            in_task = key is Key.TASK
        elif not (in_task and word in _ALL_KEYS) and suggest(word, conditions, cutoff=0.85):
            raise ValueError(f"`{mark['word']}:` is not a key in this line's language")


def _values(line: str, language: dict[str, Key]) -> dict[Key, str]:
    marks = [found for found in _WORD.finditer(line) if fold(found["word"]) in language]
    _refuse_lost_conditions(line, language)
    before = line[: marks[0].start()].strip()
    if before:
        raise ValueError(f"`{before[:40]}` belongs to no key")
    values: dict[Key, str] = {}
    last = None
    for mark, end in zip(marks, [*(mark.start() for mark in marks[1:]), len(line)], strict=True):
        key = language[fold(mark["word"])]
        value = line[mark.end() : end].strip()
        if key not in values and not (key in _SCHEDULES and values.keys() & _SCHEDULES):
            values[key] = value
            last = key
        elif last is Key.TASK and not _is_schedule(key, value):  # "task: check the title: is it right?"
            values[last] = f"{values[last]} {line[mark.start() : end]}".strip()
        else:
            raise ValueError(f"`{mark['word']}:` repeats what the entry has already")
    return values


def _entry(number: int, values: dict[Key, str]) -> Heartbeat:
    def setting(key: Key) -> str:
        return values[key].rstrip(" ,;")

    schedule = next(kind.parse(setting(key)) for key, kind in _SCHEDULES.items() if key in values)
    if not values.get(Key.TITLE):
        raise ValueError("the entry has no title")
    if Key.ROLE in values and not setting(Key.ROLE):
        raise ValueError("the role is empty")
    probe = _PROBE.fullmatch(setting(Key.PROBE)) if Key.PROBE in values else None
    if Key.PROBE in values and not probe:
        raise ValueError(f"the condition `{values[Key.PROBE][:40]}` is not one word, `name` or `name:argument`")
    return Heartbeat(
        line=number,
        schedule=schedule,
        title=values[Key.TITLE],
        task=values.get(Key.TASK, ""),
        role=setting(Key.ROLE) if Key.ROLE in values else "",
        probe=probe["name"] if probe else "",
        argument=(probe["argument"] or "") if probe else "",
        window=Window.parse(setting(Key.WINDOW)) if Key.WINDOW in values else None,
    )
