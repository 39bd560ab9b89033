"""Where turns and hours stand on the night's chart, in per cent of its width."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from typing import NamedTuple

from covey.operations.report import ReportedTurn

_STEPS = [timedelta(minutes=n) for n in (1, 5, 15, 30, 60, 120, 180, 360, 720, 1440)]
_MOST_TICKS = 6
_THINNEST = 0.4


class Bar(NamedTuple):
    entry: ReportedTurn
    left: float
    width: float


class Chart(NamedTuple):
    bars: list[Bar]
    ticks: list[tuple[float, str]]


def chart(entries: Sequence[ReportedTurn], zone: tzinfo) -> Chart:
    """It spans the turns, from the round time before the first to the one after the last."""
    if not entries:
        return Chart([], [])
    first = min(entry.at for entry in entries).astimezone(zone)
    last = max(entry.at + timedelta(seconds=entry.seconds) for entry in entries)
    rough = (last - first) / _MOST_TICKS
    step = next((each for each in _STEPS if each >= rough), timedelta(days=rough.days + 1))
    midnight = first.replace(hour=0, minute=0, second=0, microsecond=0)
    start = (midnight + (first - midnight) // step * step).astimezone(UTC)
    steps = (last - start) // step + 1

    def place(moment: datetime) -> float:
        return round(100 * ((moment - start) / (steps * step)), 2)

    def bar(entry: ReportedTurn) -> Bar:
        width = max(_THINNEST, round(place(entry.at + timedelta(seconds=entry.seconds)) - place(entry.at), 2))
        return Bar(entry, min(place(entry.at), 100 - width), width)

    form = "%d %b" if step.days else "%a %H:%M" if steps * step > timedelta(hours=30) else "%H:%M"
    moments = [start + n * step for n in range(steps)]
    return Chart([*map(bar, entries)], [(place(at), at.astimezone(zone).strftime(form)) for at in moments])
