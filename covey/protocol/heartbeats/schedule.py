"""When a heartbeat is due: its interval, its days and times or its cron expression, and its window."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta, tzinfo
from typing import NamedTuple, Self
from zoneinfo import ZoneInfo

from covey.protocol.formats.times import next_at, parse_clock, parse_duration
from covey.protocol.heartbeats import day_words
from covey.protocol.heartbeats.day_words import Days, DayWords
from covey.protocol.settings.config import zone_name

_WINDOW = re.compile(r"(?P<start>[\d:.]+) ?[-‐-―−] ?(?P<end>[\d:.]+)(?: (?P<zone>\S+))?")
_CRON_NAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_ANY_MOMENT = datetime(2000, 1, 1, tzinfo=UTC)


def _zone(name: str | None) -> tzinfo | None:
    return ZoneInfo(zone_name(name)) if name else None


class Every(NamedTuple):
    interval: timedelta

    @classmethod
    def parse(cls, text: str) -> Self:
        seconds = parse_duration(f"1 {text}" if text.isalpha() and len(text) > 2 else text)  # "every: hour"
        if seconds < 1:
            raise ValueError("the shortest interval is 1s")
        return cls(timedelta(seconds=seconds))

    def after(self, moment: datetime, zone: tzinfo) -> datetime:
        return moment + self.interval


class AtTimes(NamedTuple):
    """Times of day, on all days or on some."""

    clocks: tuple[time, ...]
    zone: tzinfo | None = None
    days: Days = Days()

    @classmethod
    def parse(cls, text: str, language: DayWords, *, monthly: bool = False) -> Self:
        before, _, last_word = text.rpartition(" ")
        zone = None
        try:
            found = day_words.read(text, language, monthly=monthly)
        except ValueError:
            if not (before and re.fullmatch(r"[A-Za-z]+/[\w/+-]+|[A-Za-z][\w+-]*", last_word)):
                raise
            found = day_words.read(before, language, monthly=monthly)
            zone = _zone(last_word)
        if not found.clocks:
            raise ValueError(f"`{text[:40]}` has no time of day; add one such as 09:00")
        return cls(found.clocks, zone, found.days)

    def after(self, moment: datetime, zone: tzinfo) -> datetime:
        zone = self.zone or zone
        day = moment.astimezone(zone).date()
        while True:
            if self.days.includes(day):
                moments = (datetime.combine(day, clock, zone).astimezone(UTC) for clock in self.clocks)
                later = [each for each in moments if each > moment]
                if later:
                    return min(later)
            day += timedelta(days=1)


class Cron(NamedTuple):
    expression: str
    zone: tzinfo | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        from cronsim import CronSim, CronSimError

        first, _, rest = re.sub("[`\"'“”\\\\]", "", text).strip().partition(" ")
        fields = f"{_CRON_NAMES.get(first.lower(), first)} {rest}".split()
        has_zone = len(fields) == 6 and re.fullmatch(r"[A-Za-z]+/.+|(?i:utc|gmt|[cew]et)", fields[-1])
        zone = _zone(fields.pop()) if has_zone else None
        if len(fields) != 5:
            raise ValueError(f"`{text[:40]}` is not a cron expression of five fields, such as 0 9 * * 1-5")
        expression = " ".join(fields)
        try:
            first_moment = next(CronSim(expression, _ANY_MOMENT), None)
        except (CronSimError, TypeError, AssertionError) as error:  # cronsim trips over some steps, such as 1#2/3
            raise ValueError(f"the cron expression `{expression[:40]}` is wrong: {str(error).lower()}") from None
        if first_moment is None:
            raise ValueError(f"the cron expression `{expression[:40]}` names no day that exists")
        return cls(expression, zone)

    def after(self, moment: datetime, zone: tzinfo) -> datetime:
        from cronsim import CronSim

        moments = (each.astimezone(UTC) for each in CronSim(self.expression, moment.astimezone(self.zone or zone)))
        # In the hour that the clocks repeat, cronsim may first give a time of that hour's first pass.
        return next(each for each in moments if each > moment)


Schedule = Every | AtTimes | Cron


def interval_on_days(text: str, language: DayWords) -> tuple[Every, Days] | None:
    """For a text such as `30m on weekdays`."""
    words = text.split()
    for count in range(min(len(words) - 1, 4), 0, -1):
        with suppress(ValueError):
            return Every.parse(" ".join(words[:count]).rstrip(",")), parse_days(" ".join(words[count:]), language)
    return None


def parse_days(text: str, language: DayWords) -> Days:
    found = day_words.read(text, language, monthly=bool(re.match(r"(?i)(?:the )?\d", text)))
    if found.clocks or found.days == Days():
        raise ValueError(f"`{text[:40]}` is not a choice of days such as weekdays or Mon, Thu")
    return found.days


def parse_time(text: str, language: DayWords) -> time:
    found = day_words.read(text, language)
    if len(found.clocks) != 1 or found.days != Days():
        raise ValueError(f"`{text[:40]}` is not a time of day such as 07:00")
    return found.clocks[0]


class Window(NamedTuple):
    start: time = time.min
    end: time = time.max
    zone: tzinfo | None = None
    days: Days = Days()
    """On which it opens."""

    @classmethod
    def parse(cls, text: str) -> Self:
        found = _WINDOW.fullmatch(text)
        if not found:
            raise ValueError(f"`{text[:40]}` is not a window such as 08:00-18:00 or 22:00-06:00 Europe/Berlin")
        start = parse_clock(found["start"])
        end = time.max if found["end"] == "24:00" else parse_clock(found["end"])
        if start == end:
            raise ValueError("the window ends when it starts")
        return cls(start, end, _zone(found["zone"]))

    def _is_open(self, local: datetime) -> bool:
        clock = local.time()
        if self.start < self.end:
            return self.start <= clock < self.end and self.days.includes(local.date())
        if clock < self.end:  # it spans midnight, and opened the day before
            return self.days.includes(local.date() - timedelta(days=1))
        return clock >= self.start and self.days.includes(local.date())

    def open_from(self, moment: datetime, zone: tzinfo) -> datetime:
        """The moment itself if the window is open then, otherwise when it next opens."""
        zone = self.zone or zone
        while not self._is_open(moment.astimezone(zone)):  # a change of the clocks can skip a short window
            moment = next_at(self.start, moment, zone)
        return moment
