"""Times within a recording."""

import re

TIME = r"\d{1,3}:\d\d(?::\d\d)?(?:[.,]\d{1,3})?"
_ANY_TIME = re.compile(r"(?:(\d{1,3}):)?(\d{1,3}):(\d{1,2})(?:[.,](\d{1,3}))?")


def seconds_in(time: str) -> float | None:
    """For `1:02:03.5`, `02:03` or Teams' `0:2:3.500`."""
    found = _ANY_TIME.fullmatch(time)
    if not found:
        return None
    hours, minutes, seconds, fraction = found.groups("0")
    return int(hours) * 3600 + int(minutes) * 60 + float(f"{seconds}.{fraction}")


def time_mark(seconds: float) -> str:
    minutes, second = divmod(int(seconds), 60)
    return f"{minutes // 60:02}:{minutes % 60:02}:{second:02}"


def to_the_second(time: str) -> str:
    if time[2:6:3] == "::":  # as nearly all are: 00:12:05.000
        return time[:8]
    whole = time.partition(".")[0].partition(",")[0]
    seconds = seconds_in(whole)
    return whole if seconds is None else time_mark(seconds)
