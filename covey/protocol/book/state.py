"""The state of the book: what has been done since each chapter last changed."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct

FACT_CHECKER = "kontroler"
CRITIC = "krytyk"


class Freshness(StrEnum):
    CURRENT = "current"
    BEHIND = "behind"
    MISSING = "missing"


class ChapterWork(Struct, frozen=True, kw_only=True):
    """A fact check, a review, a translation or a build, and why it is behind."""

    state: Freshness
    chapter_changed: bool = False
    canon_changes: tuple[str, ...] = ()
    """The lines of the canon that bear on the chapter, and were added or removed since."""
    old_names: tuple[str, ...] = ()
    """The corrections, as `old → new`, that the text does not follow yet."""
    sent_back: bool = False
    """The reviewer did not accept the chapter."""


class ChapterState(Struct, frozen=True, kw_only=True):
    path: str
    words: int
    changed: datetime
    fact_check: ChapterWork
    review: ChapterWork
    translations: dict[str, ChapterWork]
    """By edition."""
    build: ChapterWork


class BuildState(Struct, frozen=True, kw_only=True):
    path: str
    edition: str
    built: datetime
    changed: tuple[str, ...]
    """The files that were changed, added or removed since."""
    old_names: tuple[str, ...]


class BookState(Struct, frozen=True, kw_only=True):
    chapters: list[ChapterState]
    editions: list[str]
    builds: list[BuildState]
    paratext_with_old_names: dict[str, tuple[str, ...]]
    unread_corrections: tuple[int, ...]
    """The numbers of the lines in the list of corrections that are none."""
    variants: dict[str, str]
    """Files that are left out of the book, each with the version that is used."""
    unsaved: tuple[str, ...] = ()
    """Texts that the author has added or edited and not committed. Nothing else here counts those changes."""


def report_path(role: str, chapter: str) -> str:
    return f"raporty/{role}/{chapter.partition('/')[2]}"
