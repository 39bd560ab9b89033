"""Prose in HEARTBEAT.md that asks for recurring work. It never runs, since a sentence must not start spending money."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from covey.protocol.formats.text import fold, one_line
from covey.protocol.heartbeats import day_words
from covey.protocol.heartbeats.entry import Key, schedule_of

_MOST = 5
_LONGEST_LINE = 1000
_ITEM = re.compile(r"(?:[-*+•–—]|\d{1,3}[.)]) (?!\[[xX]\])(?:\[ \] )?(?=\S)")
_EVERY = r"every|each|alle|jede[nrs]?|co|w kazd[ya]|kazdego"
_WEEKDAY = "|".join(name for language in day_words.LANGUAGES for name in language.weekdays.split())
_PERIOD = (
    r"\d+(?:-\d+)? ?[smhdw]|(?:min|hour|hr|second|day|week|month|morning|night|evening|heartbeat|stunde|tag|woche|monat"
    rf"|morgen|abend|nacht|werktag|godzin|dzien|dni|tydzien|tygod|miesi|rano|wieczor|noc)\w*|{_WEEKDAY}"
)
_RECURRING = re.compile(
    rf"\b(?:(?:{_EVERY}) (?:\S+ ){{0,2}}?(?:{_PERIOD})"
    r"|(?:once|twice|times) (?:a|per) (?:day|week|month|hour)"
    r"|(?:hour|dai|night|week|month|periodical)ly|(?:on )?(?:week|mon|tues|wednes|thurs|fri|satur|sun)days"
    r"|(?:tae?g|woe?chent|monat|stue?nd)lich|(?:werk|wochen|mon|diens|donners|frei|sams|sonn)tags|mittwochs"
    r"|cron|codziennie|cotygodniowo|comiesiecznie|w dni robocze|raz (?:dziennie|w tygodniu|w miesiacu))\b"
)
_GENERAL_HINT = "Write each job as one line, such as `- every: 30m title: Inbox` or `- weekdays: 09:00 title: Report`."


def _plain(line: str) -> str:
    """The line without its Markdown marks."""
    item = _ITEM.match(line)
    return re.sub(r"[*_]", "", line[item.end() :] if item else line)[:_LONGEST_LINE].strip("# ")


def _hint(line: str) -> str:
    """The entry that the line stands for, if its start can be read as a schedule."""
    when, *rest = re.split(r": | [-–—] |, ", _plain(line), maxsplit=1)
    when = re.sub(rf"(?i)^(?:{_EVERY}) ", "", when)
    with suppress(ValueError):
        schedule_of(Key.EVERY, when, day_words.ENGLISH)
        if rest:
            return f"To schedule it, write `- every: {when} title: {one_line(rest[0], 100)}`."
    return _GENERAL_HINT


def requests(lines: Mapping[int, str], *, has_entries: bool) -> Iterator[tuple[int, str, str]]:
    """The line, the problem and the remedy for each. `lines` holds the file's prose by line number."""
    # A line that shows a key is about the file itself.
    lines = {number: line for number, line in lines.items() if not re.search(r"`[\w-]+:`|\btitle:", line)}
    scheduled = [
        number for number, line in lines.items() if not line.startswith("#") and _RECURRING.match(fold(_plain(line)))
    ]
    if has_entries:  # beside entries, a sentence or a label may only describe them
        scheduled = [number for number in scheduled if _ITEM.match(lines[number]) and not lines[number].endswith(":")]
    for number in scheduled[:_MOST]:
        yield number, "this asks for recurring work, but it is prose and never runs.", _hint(lines[number])
    if has_entries or scheduled:
        return
    has_text = any(line and not line.startswith("#") for line in lines.values())
    for number, line in lines.items():
        if _ITEM.match(line) or (has_text and _RECURRING.search(fold(_plain(line)))):
            yield number, "the file asks for recurring work, but has no entry, so nothing runs.", _GENERAL_HINT
            return
