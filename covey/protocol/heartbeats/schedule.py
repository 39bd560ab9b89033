"""When a heartbeat is due: its interval or time of day, and its window."""

import re
from datetime import datetime, time, timedelta, tzinfo
from typing import NamedTuple, Self
from zoneinfo import ZoneInfo

from covey.protocol.formats.times import next_at, parse_clock, parse_duration
from covey.protocol.settings.config import zone_name

_WINDOW = re.compile(r"(?P<start>[\d:.]+) ?[-‐-―−] ?(?P<end>[\d:.]+)(?: (?P<zone>\S+))?")


def _zone(name: str | None) -> tzinfo | None:
    return ZoneInfo(zone_name(name)) if name else None


class Every(NamedTuple):
    interval: timedelta

    @classmethod
    def parse(cls, text: str) -> Self:
        seconds = parse_duration(text)
        if seconds < 1:
            raise ValueError("the shortest interval is 1s")
        return cls(timedelta(seconds=seconds))

    def after(self, moment: datetime, zone: tzinfo) -> datetime:
        return moment + self.interval


class Daily(NamedTuple):
    clock: time
    zone: tzinfo | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        clock, _, zone = text.partition(" ")
        return cls(parse_clock(clock), _zone(zone))

    def after(self, moment: datetime, zone: tzinfo) -> datetime:
        return next_at(self.clock, moment, self.zone or zone)


class Window(NamedTuple):
    start: time
    end: time
    zone: tzinfo | None = None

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

    def _is_open(self, clock: time) -> bool:
        if self.start < self.end:
            return self.start <= clock < self.end
        return clock >= self.start or clock < self.end  # it spans midnight

    def open_from(self, moment: datetime, zone: tzinfo) -> datetime:
        """The moment itself if the window is open then, otherwise when it next opens."""
        zone = self.zone or zone
        while not self._is_open(moment.astimezone(zone).time()):  # a change of the clocks can skip a short window
            moment = next_at(self.start, moment, zone)
        return moment
