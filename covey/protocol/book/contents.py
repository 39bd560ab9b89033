"""What the book consists of: its editions, and each one's chapters and paratext in reading order."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

CHAPTERS = "rozdzialy"
PARATEXT = "paratekst"
PATTERNS = (f"/{CHAPTERS}/", f"/{PARATEXT}/")
"""They select every path that the functions here need."""
ORIGINAL = ""
"""The edition in the book's own language. Any other is named by its folder, such as `en`."""

_EDITION = re.compile(r"[a-z]{2}(-[A-Z]{2})?")
_VARIANT_FOLDERS = {"warianty", "variants", "varianten"}
_VARIANT_WORDS = "wariant|variante?|wersja|version|draft|szkic|kopia|copy|gpt|claude"
_VARIANT_ENDING = re.compile(rf"([-_. ]+\(?(v\d+|({_VARIANT_WORDS})([-_ ]?(\d+|\w))?)\)?)+$")

# How the names of paratext files start, in Polish, English and German. Each line is one place in the book.
_BEFORE_CONTENTS = ("dedykacj|dedication|widmung", "motto|epigra")
_BEFORE_CHAPTERS = (
    "przedmow|slowo-wstepne|foreword|geleitwort",
    "od-autor|preface|vorwort",
    "wstep|wprowadz|intro|einleit",
)
_AFTER_CHAPTERS = (
    "poslowie|afterword|nachwort",
    "przypis|notes|anmerkung",
    "kalendarium|chronolog|timeline|zeittafel",
    "osoby|people|personen",
)
_AT_THE_END = (
    "podziekow|acknowledg|dank",
    "o-autor|nota-o-autor|about|author|autor|uber-d",
    "kolofon|colophon|impressum",
)
_NOT_IN_THE_BOOK = ("blurb|opis|okladk|klappentext|podpisy|captions|bildunterschrift",)
_OPENING_CHAPTERS = ("prolog|wstep|intro|einleit",)
_CLOSING_CHAPTERS = ("epilog|zakonczenie",)


class BookContents(NamedTuple):
    """Paths, each list in reading order."""

    opening: list[str]
    """The dedication and the motto, which stand before the table of contents."""
    front: list[str]
    chapters: list[str]
    back: list[str]
    variants: dict[str, str]
    """Files that lie among the chapters and are left out, each with the version that is used."""

    @property
    def paths(self) -> list[str]:
        return [*self.opening, *self.front, *self.chapters, *self.back]


def editions(paths: Iterable[str]) -> list[str]:
    """The translations that have a chapter."""
    found = {_edition_of(path) for path in paths if _is_text_in(path, CHAPTERS)}
    return sorted(found - {ORIGINAL})


def in_edition(path: str, edition: str) -> str:
    """Where the translation of a chapter or a piece of paratext belongs."""
    folder, _, name = path.partition("/")
    return str(PurePosixPath(folder, edition, name))


def contents(paths: Collection[str], edition: str = ORIGINAL) -> BookContents:
    own = sorted((path for path in paths if _edition_of(path) == edition), key=_natural_order)
    chapters = [path for path in own if _is_text_in(path, CHAPTERS)]
    variants = _variants(chapters)
    chapters = sorted((path for path in chapters if path not in variants), key=_part_of_story)

    paratext = [path for path in own if _is_text_in(path, PARATEXT)]
    variants |= _variants(paratext)
    paratext = [path for path in paratext if path not in variants and not _named([path], _NOT_IN_THE_BOOK)]
    opening = _named(paratext, _BEFORE_CONTENTS)
    front = _named(paratext, _BEFORE_CHAPTERS)
    after = _named(paratext, _AFTER_CHAPTERS)
    last = _named(paratext, _AT_THE_END)
    others = [path for path in paratext if path not in {*opening, *front, *after, *last}]
    return BookContents(opening, front, chapters, [*after, *others, *last], variants)


def rival_of(path: str, book: BookContents) -> str:
    """The text in the book of which a file that is left out seems to be a variant, or nothing."""

    def name(path: str) -> str:
        return _VARIANT_ENDING.sub("", PurePosixPath(path).stem.lower())

    return book.variants.get(path) or next((used for used in book.paths if name(used) == name(path)), "")


def _edition_of(path: str) -> str:
    folders = path.split("/")[1:-1]
    return folders[0] if folders and _EDITION.fullmatch(folders[0]) else ORIGINAL


def _is_text_in(path: str, folder: str) -> bool:
    first, *rest = path.lower().split("/")
    if first != folder or not path.lower().endswith(".md") or rest[-1] == "readme.md":
        return False
    return not any(name in _VARIANT_FOLDERS or name.startswith((".", "_")) for name in rest)


def _natural_order(path: str) -> list[str | int]:
    """`2` comes before `10`, and `2` before `2a`."""
    parts = re.split(r"(\d+)", path[: -len(".md")].lower())
    return [int(part) if part.isdecimal() else part for part in parts]


def _part_of_story(path: str) -> int:
    """A prologue or an epilogue with no number has its place by its name."""
    if re.search(r"\d", path):
        return 1
    if _named([path], _OPENING_CHAPTERS):
        return 0
    return 2 if _named([path], _CLOSING_CHAPTERS) else 1


def _variants(paths: list[str]) -> dict[str, str]:
    """`03-v2.md` is a version of `03.md`. The plain name is used, or else the last of the versions."""
    versions: dict[str, list[str]] = {}
    for path in paths:
        versions.setdefault(_VARIANT_ENDING.sub("", path[: -len(".md")].lower()), []).append(path)
    left_out: dict[str, str] = {}
    for name, files in versions.items():
        used = files[0] if files[0].lower() == f"{name}.md" else files[-1]
        left_out |= {path: used for path in files if path != used}
    return left_out


def _named(paths: list[str], places: Iterable[str]) -> list[str]:
    return [path for place in places for path in paths if re.match(place, _plain_name(path))]


def _plain_name(path: str) -> str:
    """`paratekst/01 Słowo wstępne.md` is `slowo-wstepne`."""
    name = unicodedata.normalize("NFKD", PurePosixPath(path).stem.lower().replace("ł", "l"))
    return "-".join(re.findall("[a-z]+", name.encode("ascii", "ignore").decode()))
