"""What a service asks its dispatcher to do."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import NamedTuple


class Plan(NamedTuple):
    jobs: Mapping[str, Callable[[], None]] = {}
    """What to do now, each in a thread. A job is not started while one of the same name runs."""
    wake_at: datetime | None = None
    """When to ask again if the repository does not change."""
    problems: tuple[str, ...] = ()
    """Each is reported once while it lasts."""
    unchecked: tuple[str, ...] = ()
    """The ids of what a job is about to look at for the first time. What the files say of them may be out of date."""
