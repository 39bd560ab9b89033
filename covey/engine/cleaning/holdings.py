"""The things that covey holds, what each is worth, and the one place that decides whether it goes."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from enum import IntEnum, StrEnum
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from covey.store.cleaning import folders
from covey.store.git.command import GitFailed

UNUSED = timedelta(days=30)
"""The lifetime of what can be made again, from its last use."""
UNUSED_WITHOUT_WORKSPACE = timedelta(days=1)
AFTER_CRASH = timedelta(days=7)
"""The lifetime of helper files that a process would have deleted, had it not died."""
AFTER_TASK = timedelta(days=30)
"""The lifetime of work that did not land, from the end of its task."""


class Worth(IntEnum):
    EXPIRED = 1
    """Its lifetime is over. A dispatcher frees it."""
    REPLACEABLE = 2
    """covey makes it again when it needs it. `covey clean` frees it."""
    RECORD = 3
    """No work depends on it, but the author may want to look at it. `covey clean --all` frees it."""
    NEEDED = 4


class HoldingKind(StrEnum):
    TREES = "trees"
    PACKAGES = "packages"
    KEPT_WORK = "kept_work"
    IGNORED_FILES = "ignored_files"
    SET_ASIDE = "set_aside"
    TRANSCRIPTS = "transcripts"
    PROJECT_CLONE = "project_clone"
    CACHE = "cache"
    HELPER_FILES = "helper_files"


class Valuation(NamedTuple):
    worth: Worth
    why: str = ""
    """For what is needed: the reason."""


IN_USE = Valuation(Worth.NEEDED, "a turn is using it")


class Holding(Struct, frozen=True, kw_only=True):
    kind: HoldingKind
    workspace: str
    """Its folder. Empty if the holding belongs to none, or to one that is not known."""
    place: str
    size: int
    """In bytes."""
    goes: bool
    goes_with_all: bool
    why: str


class Cleaner:
    """Is offered each holding, and frees those that are worth no more than `up_to`."""

    def __init__(self, now: datetime, up_to: Worth, *, only_looks: bool = False, reports: bool = True) -> None:
        """Without `reports` nothing is measured, which takes longer than all the rest."""
        self.now = now
        self.up_to = up_to
        self.only_looks = only_looks
        self.reports = reports
        self.holdings: list[Holding] = []

    def by_age(self, since: datetime, lifetime: timedelta, until_then: Worth) -> Valuation:
        return Valuation(Worth.EXPIRED if self.now - since > lifetime else until_then)

    def offer(
        self,
        kind: HoldingKind,
        valuation: Valuation,
        workspace: Path | None,
        place: Path,
        measure: Callable[[], int],
        free: Callable[[], None],
    ) -> bool:
        """Returns whether it goes. One that cannot be deleted is reported, and stops nothing else."""
        size = measure() if self.reports else 0
        if valuation.worth <= self.up_to and not self.only_looks:
            try:
                free()
            except OSError as error:
                valuation = Valuation(Worth.NEEDED, error.strerror or str(error))
            except GitFailed as error:
                valuation = Valuation(Worth.NEEDED, error.message)
        holding = Holding(
            kind=kind,
            workspace=str(workspace or ""),
            place=str(place),
            size=size,
            goes=valuation.worth <= self.up_to,
            goes_with_all=valuation.worth <= Worth.RECORD,
            why=valuation.why,
        )
        self.holdings.append(holding)
        return holding.goes

    def offer_files(
        self, kind: HoldingKind, valuation: Valuation, workspace: Path | None, place: Path, paths: Sequence[Path]
    ) -> bool:
        if not paths:
            return True
        return self.offer(
            kind, valuation, workspace, place, lambda: folders.disk_size(paths), lambda: folders.delete(paths)
        )
