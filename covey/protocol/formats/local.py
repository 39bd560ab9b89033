"""Numbers, durations and dates in the language that covey speaks just now. English needs no library."""

from datetime import date, datetime, tzinfo

from covey.protocol.formats.times import largest_units, show_duration
from covey.translation import ENGLISH, language

_UNITS = {"d": "duration-day", "h": "duration-hour", "m": "duration-minute", "s": "duration-second"}


def number(value: float, decimals: int = 0) -> str:
    if language.get() == ENGLISH:
        return f"{value:,.{decimals}f}"
    from babel.numbers import format_decimal

    return format_decimal(value, "#,##0." + "0" * decimals if decimals else "#,##0", locale=language.get())


def duration(seconds: float) -> str:
    if language.get() == ENGLISH:
        return show_duration(seconds)
    from babel.units import format_unit

    parts = largest_units(seconds)
    return " ".join(format_unit(count, _UNITS[unit], "short", locale=language.get()) for count, unit in parts)


def day(on: date, *, with_year: bool = False) -> str:
    if language.get() == ENGLISH:
        return f"{on.day} {on:%b %Y}" if with_year else f"{on.day} {on:%b}"
    from babel.dates import format_skeleton

    return format_skeleton("yMMMd" if with_year else "MMMd", datetime(on.year, on.month, on.day), locale=language.get())


def weekday(on: date) -> str:
    """Its short name."""
    if language.get() == ENGLISH:
        return f"{on:%a}"
    from babel.dates import format_date

    return format_date(on, "EEE", locale=language.get())


def when(moment: datetime, now: datetime, zone: tzinfo) -> str:
    """The time of day, with the day unless it is today."""
    local, today = moment.astimezone(zone), now.astimezone(zone).date()
    if local.date() == today:
        return f"{local:%H:%M}"
    return f"{day(local, with_year=local.year != today.year)}, {local:%H:%M}"


def day_and_time(moment: datetime, zone: tzinfo) -> str:
    """For a sentence that must read the same tomorrow."""
    local = moment.astimezone(zone)
    return f"{day(local)}, {local:%H:%M}"


def dollars(amount: float, decimals: int) -> str:
    return f"${amount:.{decimals}f}" if language.get() == ENGLISH else f"{number(amount, decimals)}\N{NO-BREAK SPACE}$"


def exact_dollars(amount: float) -> str:
    """With as many decimals as it has."""
    if language.get() == ENGLISH:
        return f"${amount:g}"
    from babel.numbers import format_decimal

    return f"{format_decimal(amount, locale=language.get(), decimal_quantization=False)}\N{NO-BREAK SPACE}$"
