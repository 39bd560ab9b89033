"""A past moment, as people type it."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from covey.errors import BadInput
from covey.protocol.formats.text import fold, one_line
from covey.protocol.formats.times import parse_clock, parse_duration
from covey.translation import later

_EARLIEST = datetime(1970, 1, 1, tzinfo=UTC)
_FILLERS = frozenset({"ago", "at", "last", "temu", "o", "vor", "um"})
_DAYS_BACK = {"today": 0, "dzis": 0, "dzisiaj": 0, "heute": 0, "yesterday": 1, "wczoraj": 1, "gestern": 1}
_WEEKDAYS = (
    ("monday", "poniedzialek", "montag"),
    ("tuesday", "wtorek", "dienstag"),
    ("wednesday", "sroda", "mittwoch"),
    ("thursday", "czwartek", "donnerstag"),
    ("friday", "piatek", "freitag"),
    ("saturday", "sobota", "samstag"),
    ("sunday", "niedziela", "sonntag"),
)


def moment_before(now: datetime, typed: str, zone: tzinfo) -> datetime:
    """A duration back from now, the latest such time of day, or a day. A day without a time means its start."""
    text = " ".join(word for word in fold(typed).split() if word not in _FILLERS)
    try:
        moment = _read(text, now, zone)
    except ValueError:
        hint = later("Write it as 3h, 22:00, yesterday, “yesterday 22:00” or 2027-03-01.")
        raise BadInput(later("`{typed}` is not a moment.", typed=one_line(typed, 40)), hint) from None
    if moment > now:
        raise BadInput(later("`{typed}` is in the future.", typed=one_line(typed, 40)))
    return max(_EARLIEST, moment)


def _read(text: str, now: datetime, zone: tzinfo) -> datetime:
    today = now.astimezone(zone).date()
    with suppress(ValueError):
        return now - timedelta(seconds=parse_duration(text))
    with suppress(ValueError):
        moment = datetime.combine(today, _clock(text), zone)
        return moment if moment <= now else moment - timedelta(days=1)
    with suppress(ValueError):
        moment = datetime.fromisoformat(text.upper())
        return moment if moment.tzinfo else moment.replace(tzinfo=zone)
    day, _, clock = text.partition(" ")
    return datetime.combine(_day(day.removesuffix(","), today), _clock(clock) if clock else time(), zone)


def _clock(text: str) -> time:
    twelve_hours = re.fullmatch(r"(0?[1-9]|1[0-2])(?:[:.]([0-5]\d))? ?([ap]m)", text)
    if not twelve_hours:
        return parse_clock(text)
    hour, minute, half = twelve_hours.groups("0")
    return time(int(hour) % 12 + (12 if half == "pm" else 0), int(minute))


def _day(word: str, today: date) -> date:
    """A weekday is the last one before today."""
    if word in _DAYS_BACK:
        return today - timedelta(days=_DAYS_BACK[word])
    for weekday, names in enumerate(_WEEKDAYS):
        if word in names:
            return today - timedelta(days=(today.weekday() - weekday) % 7 or 7)
    return datetime.strptime(word, "%d.%m.%Y" if "." in word else "%Y-%m-%d").date()
