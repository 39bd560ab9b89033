"""Where turns and hours stand on the night's chart, in per cent of its width."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from typing import NamedTuple

from covey.operations.report import ReportedTurn
from covey.protocol.formats import local

_STEPS = [timedelta(minutes=n) for n in (1, 5, 15, 30, 60, 120, 180, 360, 720, 1440)]
_MOST_TICKS = 6
_THINNEST = 2.0
"""Wide enough to see and to touch on a phone."""


class Bar(NamedTuple):
    turn: ReportedTurn
    left: float
    width: float


class Tick(NamedTuple):
    left: float
    label: str


class Chart(NamedTuple):
    bars: list[Bar]
    ticks: list[Tick]


def chart(turns: Sequence[ReportedTurn], zone: tzinfo) -> Chart:
    """The chart starts at a round time before the first turn, and ends at one after the last."""
    if not turns:
        return Chart([], [])
    first = min(turn.at for turn in turns).astimezone(zone)
    last = max(turn.at + timedelta(seconds=turn.seconds) for turn in turns)
    rough = (last - first) / _MOST_TICKS
    step = next((each for each in _STEPS if each >= rough), timedelta(days=rough.days + 1))
    midnight = first.replace(hour=0, minute=0, second=0, microsecond=0)
    start = (midnight + (first - midnight) // step * step).astimezone(UTC)
    steps = (last - start) // step + 1

    def place(moment: datetime) -> float:
        return round(100 * ((moment - start) / (steps * step)), 2)

    def bar(turn: ReportedTurn) -> Bar:
        width = max(_THINNEST, round(place(turn.at + timedelta(seconds=turn.seconds)) - place(turn.at), 2))
        return Bar(turn, min(place(turn.at), 100 - width), width)

    def label(moment: datetime) -> str:
        if step.days:
            return local.day(moment)
        return f"{local.weekday(moment)} {moment:%H:%M}" if steps * step > timedelta(hours=30) else f"{moment:%H:%M}"

    moments = [start + n * step for n in range(steps)]
    ticks = [Tick(place(moment), label(moment.astimezone(zone))) for moment in moments]
    return Chart([bar(turn) for turn in turns], ticks)
