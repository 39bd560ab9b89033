"""Durations and times of day."""

import re
from datetime import UTC, datetime, time, timedelta, tzinfo

from covey.errors import BadInput
from covey.protocol.formats.text import fold
from covey.translation import later

MAX_SECONDS = 10 * 366 * 86400

_UNITS = {
    word: seconds
    for seconds, words in {
        0.001: "ms",
        1: "s sec secs second seconds sek sekunde sekunden sekund sekundy",
        60: "m min mins minute minutes minuten minut minuty minuta",
        3600: "h hr hrs hour hours std stunde stunden godz godzin godziny godzina",
        86400: "d day days tag tage dni dzien",
        604800: "w week weeks woche wochen tydzien tygodnie tygodni",
    }.items()
    for word in words.split()
}
_PART = re.compile(r"(\d{1,12}(?:[.,]\d{1,12})?)\s*([a-z]+)\.?\s*")


def parse_duration(text: str) -> float:
    """Seconds in `90s`, `30 min`, `1h30m` or `1.5h`. A bare number is ambiguous and refused."""
    words = fold(text).strip()
    parts = _PART.findall(words)
    if not parts or _PART.sub("", words) or any(unit not in _UNITS for _, unit in parts):
        raise ValueError(f"`{text[:40]}` is not a duration with a unit, such as 90s, 30m, 1h30m or 3d")
    seconds = sum(float(number.replace(",", ".")) * _UNITS[unit] for number, unit in parts)
    if not 0 < seconds <= MAX_SECONDS:
        raise ValueError(f"the duration `{text[:40]}` must be above zero and at most ten years")
    return seconds


def largest_units(seconds: float) -> list[tuple[int, str]]:
    """How many of the largest unit, and of the next if there are any."""
    whole = max(0, round(seconds))
    for size, unit, small, small_unit in ((86400, "d", 3600, "h"), (3600, "h", 60, "m"), (60, "m", 1, "s")):
        if whole >= size:
            rest = whole % size // small
            return [(whole // size, unit), (rest, small_unit)] if rest else [(whole // size, unit)]
    return [(whole, "s")]


def show_duration(seconds: float) -> str:
    """Such as `1h30m`."""
    return "".join(f"{count}{unit}" for count, unit in largest_units(seconds))


def parse_clock(text: str) -> time:
    found = re.fullmatch(r"([01]?\d|2[0-3])[:.]([0-5]\d)", text.strip())
    if not found:
        raise ValueError(f"`{text[:40]}` is not a time of day such as 07:00")
    return time(int(found[1]), int(found[2]))


def next_at(clock: time, after: datetime, zone: tzinfo) -> datetime:
    """The first moment past `after` with that local time: once a day, also when the clocks change."""
    day = after.astimezone(zone).date()
    moments = (datetime.combine(day + timedelta(days=n), clock, zone).astimezone(UTC) for n in range(3))
    return next(moment for moment in moments if moment > after)


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def duration(text: str) -> float:
    """The seconds that a command's option names."""
    try:
        return parse_duration(text)
    except ValueError as error:
        raise BadInput(f"{error}.") from None


def moment_after(now: datetime, text: str, zone: tzinfo | None = None) -> datetime:
    """The moment that a command's option names: a duration from now or, given a zone, the next such time of day."""
    if zone and re.fullmatch(r"[\d.]+(?: ?[ap]m)?|.*:.*", text.strip().lower()):
        try:
            return next_at(parse_clock(text), now, zone)
        except ValueError:
            raise BadInput(later("`{typed}` is not a time of day such as 07:00.", typed=text[:40])) from None
    exact = now + timedelta(seconds=duration(text))
    return (exact + timedelta(microseconds=999_999)).replace(microsecond=0)  # rounded up to a whole second
