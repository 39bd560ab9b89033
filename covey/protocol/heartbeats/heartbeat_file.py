"""The lines of HEARTBEAT.md."""

import re
from functools import lru_cache
from typing import NamedTuple

from covey.errors import BadFile
from covey.protocol.formats.markdown import content_lines
from covey.protocol.formats.text import decode_leniently, fold, is_utf8, one_line, refuse_conflicts, suggest, tidy
from covey.protocol.heartbeats import day_words, prose
from covey.protocol.heartbeats.day_words import DayWords
from covey.protocol.heartbeats.entry import CHAIN_LIMITS, SCHEDULES, Heartbeat, Key, from_values, schedule_of
from covey.protocol.heartbeats.schedule import parse_days
from covey.protocol.layout import HEARTBEAT

MAX_LINE = 10_000
MAX_ENTRIES = 200


def _keys(words: str) -> dict[str, Key]:
    """One language's words, given in the order of `Key`, with `/` between two spellings."""
    return {fold(word): key for key, spellings in zip(Key, words.split(), strict=True) for word in spellings.split("/")}


_GERMAN = _keys(
    "alle täglich/taeglich titel aufgabe nur-wenn nur-zwischen rolle "
    "wöchentlich/woechentlich/jeden monatlich werktags/wochentags cron tage/nur-am kette bis runden budget"
)
_ENGLISH = _keys(
    "every daily title task only-if only-between role "
    "weekly monthly weekdays cron days/on/only-on chain until rounds budget"
)
_POLISH = _keys(
    "co codziennie tytuł zadanie tylko-gdy tylko-między rola "
    "co-tydzień/cotygodniowo co-miesiąc/comiesięcznie dni-robocze cron dni/tylko-w łańcuch do rundy budżet"
)
_LANGUAGES = ((_ENGLISH, day_words.ENGLISH), (_GERMAN, day_words.GERMAN), (_POLISH, day_words.POLISH))
_ALL_KEYS = _GERMAN | _ENGLISH | _POLISH
_FIRST_KEYS = (Key.EVERY, Key.DAILY, Key.TITLE, Key.TASK, Key.PROBE, Key.WINDOW, Key.ROLE)
"""Those of covey 0.1.0. The others are also ordinary words of titles and tasks, so there their value must fit."""

_BULLET = re.compile(r"(?:[-*+•–—]|\d{1,3}[.)]) ?(?:\[[ xX]\] )?(?!\*)")
_WORD = re.compile(r"(?<!\S)(?:\*\*)?(?P<word>[\w-]+)(?:\*\*)? ?:(?:\*\*(?= ))?")
"""A word with a colon after it, perhaps in bold: a key, or just text."""
_SCHEDULE_LIKE = re.compile(r"\S{1,40}: ?\d")
_NO_SCHEDULE = "the entry has no schedule (`every:`, `daily:`, `weekly:`, `monthly:` or `cron:`)"
_CHAIN = re.compile(r"[\w.-]+(?: ?(?:,|->|→) ?[\w.-]+)*")
_EXAMPLE = (
    "An entry looks like `- every: 30m title: Inbox` or `- daily: 09:00 days: Mon-Fri title: Report`, "
    "with its keys in one language."
)


class _Piece(NamedTuple):
    """A word that may be a key, and what follows it up to the next such word."""

    key: Key
    word: str
    value: str
    text: str
    """Both, as they were typed."""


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
    other_lines: dict[int, str] = {}
    try:
        text = tidy(decode_leniently(data, HEARTBEAT)).replace("\r", "\n").replace("\u200b", "")
        refuse_conflicts(text, HEARTBEAT)
        for number, (line, fenced) in enumerate(content_lines(text, HEARTBEAT), 1):
            if len(entries) + len(problems) > MAX_ENTRIES:
                raise BadFile(HEARTBEAT, number, f"there are more than {MAX_ENTRIES} entries; the rest is not read.")
            if fenced:
                continue
            line = " ".join(line.split())
            try:
                entry = _read_line(number, line)
                if entry:
                    entries.append(entry)
                else:
                    other_lines[number] = line
            except ValueError as error:
                problems.append(problem(number, f"{error}.", _EXAMPLE))
    except BadFile as error:
        problems.append(error)
    problems += [problem(*found) for found in prose.requests(other_lines, has_entries=bool(entries or problems))]
    return HeartbeatFile(tuple(entries), tuple(problems))


def _read_line(number: int, line: str) -> Heartbeat | None:
    """The line's entry, or `None` if it is prose. Raises `ValueError` if it is meant as an entry and has a mistake."""
    bullet = _BULLET.match(line)
    line = line[bullet.end() :] if bullet else line
    words = [fold(found["word"]) for found in _WORD.finditer(line[:MAX_LINE])]
    keys = [_ALL_KEYS[word] for word in words if word in _ALL_KEYS]
    opening_key = _ALL_KEYS.get(words[0]) if _WORD.match(line[:MAX_LINE]) else None
    # Prose may mention a key, so one key alone does not make an entry. Each of these does:
    opens_with_schedule = opening_key in (Key.EVERY, Key.DAILY)
    is_line_of_keys = opening_key and len([key for key in keys if key in _FIRST_KEYS]) > 1
    has_schedule_and_text = opening_key and set(keys) & set(SCHEDULES) and set(keys) & {Key.TITLE, Key.TASK, Key.CHAIN}
    is_item_with_title = bullet and Key.TITLE in keys
    has_misspelt_schedule = not opening_key and Key.TITLE in keys and _SCHEDULE_LIKE.match(line)
    is_entry = opens_with_schedule or is_line_of_keys or has_schedule_and_text or is_item_with_title
    if not (is_entry or has_misspelt_schedule):
        return None
    if len(line) > MAX_LINE:
        raise ValueError(f"the line is longer than {MAX_LINE:,} characters")
    if not is_utf8(line):
        raise ValueError("the line is not UTF-8; save the file again with the UTF-8 encoding")
    # The schedule's word tells the line's language, but for `cron`, where the title's does.
    errors = []
    titles = [word for word in words if _ALL_KEYS.get(word) is Key.TITLE]
    for word in dict.fromkeys(word for word in words if _ALL_KEYS.get(word) in SCHEDULES):
        telling = titles[0] if word == "cron" and titles else word
        own_keys, language = next(each for each in _LANGUAGES if telling in each[0])
        try:
            return from_values(
                number, _values(line, _GERMAN | own_keys, language), language
            )  # German keys always count
        except ValueError as error:
            errors.append(error)
    raise errors[0] if errors else ValueError(_NO_SCHEDULE)


def _fits(key: Key, text: str, language: DayWords) -> bool:
    """Whether the text is a value for a schedule, for days or for a chain."""
    text = text.rstrip(" ,;")
    try:
        if key is Key.DAYS:
            return bool(parse_days(text, language))
        if key in SCHEDULES:
            return bool(schedule_of(key, text, language))
    except ValueError:
        return False
    return key is Key.CHAIN and bool(_CHAIN.fullmatch(text))


def _refuse_lost_conditions(line: str, keys: dict[str, Key]) -> None:
    """A misspelt or foreign condition would pass for text, and the beat would fire without it."""
    conditions = [word for word, key in _ALL_KEYS.items() if key in (Key.PROBE, Key.WINDOW)]
    limits = [word for word, key in _ALL_KEYS.items() if key in (Key.DAYS, Key.CHAIN, *CHAIN_LIMITS) and len(word) > 2]
    in_task = False
    for mark in _WORD.finditer(line):
        word = fold(mark["word"])
        key = keys.get(word)
        if key in _FIRST_KEYS:
            in_task = key is Key.TASK
        elif not key and not (in_task and word in _ALL_KEYS):
            value = line[mark.end() :].strip().partition(" ")[0]
            has_limit = word in _ALL_KEYS or value[:1].isdigit() or _fits(Key.DAYS, value, day_words.ENGLISH)
            meant = [*conditions, *limits] if has_limit and not in_task else conditions
            if suggest(word, meant, cutoff=0.85):
                raise ValueError(f"`{mark['word']}:` is not a key in this line's language")


def _pieces(line: str, keys: dict[str, Key]) -> list[_Piece]:
    marks = [found for found in _WORD.finditer(line) if fold(found["word"]) in keys]
    before = line[: marks[0].start()].strip()
    if before:
        raise ValueError(f"`{before[:40]}` belongs to no key")
    ends = [*(mark.start() for mark in marks[1:]), len(line)]
    return [
        _Piece(keys[fold(mark["word"])], mark["word"], line[mark.end() : end].strip(), line[mark.start() : end].strip())
        for mark, end in zip(marks, ends, strict=True)
    ]


def _is_text(piece: _Piece, inside: Key | None, language: DayWords, *, has_chain: bool) -> bool:
    """Whether what looks like a key is part of the title or task before it, as in "check the supply chain: is it…"."""
    if inside not in (Key.TITLE, Key.TASK) or piece.key in _FIRST_KEYS:
        return False
    if piece.key in CHAIN_LIMITS:
        return not has_chain and (inside is Key.TASK or not piece.value[:1].isdigit())
    if piece.key is Key.DAYS and inside is Key.TITLE and len(piece.word) > 2:
        return False
    return not _fits(piece.key, piece.value, language)


def _values(line: str, keys: dict[str, Key], language: DayWords) -> dict[Key, str]:
    _refuse_lost_conditions(line, keys)
    pieces = _pieces(line, keys)
    has_chain = any(piece.key is Key.CHAIN and _fits(piece.key, piece.value, language) for piece in pieces)
    values: dict[Key, str] = {}
    last = None
    for piece in pieces:
        is_schedule = piece.key in SCHEDULES
        is_repeated = piece.key in values or (is_schedule and bool(values.keys() & SCHEDULES))
        # "task: check the title: is it right?"
        repeats_as_text = (
            is_repeated and last is Key.TASK and not (is_schedule and _fits(piece.key, piece.value, language))
        )
        if last and (repeats_as_text or _is_text(piece, last, language, has_chain=has_chain)):
            values[last] = f"{values[last]} {piece.text}".strip()
        elif is_repeated:
            raise ValueError(f"`{piece.word}:` repeats what the entry has already")
        else:
            values[piece.key] = piece.value
            last = piece.key
    if not values.keys() & SCHEDULES:
        raise ValueError(_NO_SCHEDULE)
    return values
