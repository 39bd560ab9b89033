"""One heartbeat, and what the values of its keys mean."""

import re
from datetime import time
from enum import Enum, auto
from typing import NamedTuple

from covey.errors import BadInput
from covey.protocol.heartbeats.day_words import Days, DayWords, may_be_afternoon
from covey.protocol.heartbeats.schedule import (
    AtTimes,
    Cron,
    Every,
    Schedule,
    Window,
    interval_on_days,
    parse_days,
    parse_time,
)
from covey.protocol.settings.budgets import Cap
from covey.protocol.settings.chains import parse_cap

_COUNT = re.compile(r"(?i)\d++(?![:.]|st\b|nd\b|rd\b|th\b|-?go\b| ?[ap]m\b)|\d+\.\d+$|\d+\.\d ?[a-z]")
"""The start of an interval, as opposed to that of a time of day or of "1st"."""
_PROBE = re.compile(r"(?P<name>\w[\w.-]*)(?::(?P<argument>\S+))?")


class Key(Enum):
    EVERY = auto()
    DAILY = auto()
    TITLE = auto()
    TASK = auto()
    PROBE = auto()
    WINDOW = auto()
    ROLE = auto()
    WEEKLY = auto()
    MONTHLY = auto()
    WEEKDAYS = auto()
    CRON = auto()
    DAYS = auto()
    CHAIN = auto()
    UNTIL = auto()
    ROUNDS = auto()
    BUDGET = auto()


SCHEDULES = (Key.EVERY, Key.DAILY, Key.WEEKLY, Key.MONTHLY, Key.WEEKDAYS, Key.CRON)
CHAIN_LIMITS = (Key.UNTIL, Key.ROUNDS, Key.BUDGET)


class BeatChain(NamedTuple):
    """The chain that a heartbeat starts."""

    name: str
    """A name under `chains:`, or roles with commas."""
    until: time | None = None
    rounds: int | None = None
    budget: str = ""


class Heartbeat(NamedTuple):
    line: int
    schedule: Schedule
    title: str
    task: str = ""
    role: str = ""
    probe: str = ""
    argument: str = ""
    window: Window | None = None
    chain: BeatChain | None = None
    needs_newest_format: bool = False
    """It has a key that covey 0.1.0 would take for text, and so fire the beat without it."""


def schedule_of(key: Key, text: str, language: DayWords) -> tuple[Schedule, Days]:
    """The schedule, and the days that an interval is held to."""
    if key is Key.CRON:
        return Cron.parse(text), Days()
    if key is Key.EVERY:
        try:
            return Every.parse(text), Days()
        except ValueError:
            on_days = interval_on_days(text, language)
            if on_days:
                return on_days
            if not text or _COUNT.match(text):
                raise
    schedule = AtTimes.parse(text, language, monthly=key is Key.MONTHLY)
    if key is Key.WEEKDAYS and schedule.days == Days():
        return schedule._replace(days=Days(frozenset(range(5)))), Days()
    return schedule, Days()


def _chain(settings: dict[Key, str], language: DayWords) -> BeatChain | None:
    if Key.CHAIN not in settings:
        if settings.keys() & CHAIN_LIMITS:
            raise ValueError("`until:`, `rounds:` and `budget:` limit a chain, and the entry has no `chain:`")
        return None
    if Key.ROLE in settings:
        raise ValueError("the entry has both a role and a chain")
    rounds = settings.get(Key.ROUNDS)
    if rounds is not None and not re.fullmatch(r"[1-9]\d{0,5}", rounds):
        raise ValueError(f"`{rounds[:40]}` is not a number of rounds")
    if Key.BUDGET in settings:
        try:
            parse_cap(settings[Key.BUDGET] or "nothing", Cap())
        except BadInput as error:
            raise ValueError(str(error).removesuffix(".")) from None
    until = parse_time(settings[Key.UNTIL], language) if Key.UNTIL in settings else None
    return BeatChain(settings[Key.CHAIN], until, int(rounds) if rounds else None, settings.get(Key.BUDGET, ""))


def _timing(settings: dict[Key, str], language: DayWords) -> tuple[Schedule, Window | None]:
    key = next(key for key in SCHEDULES if key in settings)
    schedule, days = schedule_of(key, settings[key], language)
    window = Window.parse(settings[Key.WINDOW]) if Key.WINDOW in settings else None
    if Key.DAYS in settings:
        if days != Days() or isinstance(schedule, Cron) or (isinstance(schedule, AtTimes) and schedule.days != Days()):
            raise ValueError("the schedule names its days already")
        days = parse_days(settings[Key.DAYS], language)
    if days != Days():
        if isinstance(schedule, AtTimes):
            schedule = schedule._replace(days=days)
        else:
            window = (window or Window())._replace(days=days)
    says_weekly = key is Key.WEEKLY or re.search(r"(?i)\b(?:week|woche|tydzie[nń])\b", settings[key])
    if says_weekly and isinstance(schedule, AtTimes) and schedule.days == Days():
        raise ValueError(f"`{settings[key][:40]}` does not say on which day of the week")
    return schedule, window


def from_values(number: int, values: dict[Key, str], language: DayWords) -> Heartbeat:
    settings = {key: value.rstrip(" ,;") for key, value in values.items()}
    schedule, window = _timing(settings, language)
    until = settings.get(Key.UNTIL, "")
    if isinstance(schedule, AtTimes) and may_be_afternoon(until, schedule.clocks[0]):
        raise ValueError(f"`until: {until}` is unclear; write it as 0{until}:00 or {until}pm")
    if not values.get(Key.TITLE):
        raise ValueError("the entry has no title")
    if settings.get(Key.ROLE) == "":
        raise ValueError("the role is empty")
    probe = _PROBE.fullmatch(settings[Key.PROBE]) if Key.PROBE in values else None
    if Key.PROBE in values and not probe:
        raise ValueError(f"the condition `{values[Key.PROBE][:40]}` is not one word, `name` or `name:argument`")
    return Heartbeat(
        line=number,
        schedule=schedule,
        title=values[Key.TITLE],
        task=values.get(Key.TASK, ""),
        role=settings.get(Key.ROLE, ""),
        probe=probe["name"] if probe else "",
        argument=(probe["argument"] or "") if probe else "",
        window=window,
        chain=_chain(settings, language),
        needs_newest_format=Key.CHAIN in values or Key.DAYS in values,
    )
