"""Names that must not appear, in any of their forms."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from covey.checks.changes import Hit
from covey.checks.searching import FileSearch
from covey.errors import BadFile
from covey.protocol.book.polish import forms
from covey.protocol.formats.text import decode, fold, tidy
from covey.protocol.layout import CONFIG
from covey.protocol.settings.checks import Names

WORD = re.compile(r"[^\W\d_]+(?:[\u0300-\u036f\xad\u200b-\u200d\u2060]+[^\W\d_]*)*")
_UNSEEN = dict.fromkeys(map(ord, "\xad\u200b\u200c\u200d\u2060"))
_HUMP = re.compile("(?<=[a-ząćęłńóśźż])(?=[A-ZĆŁŚŹŻ])")
_BETWEEN = re.compile(r"[\s*_.,-]{1,4}")
VERSION_MARK = "# version "
"""Starts a line of the list. What follows is random, so the settings can hold it and give no name away."""
_MOST_HARMLESS = 50_000
_LONGEST_HARMLESS = 40
_DISTINCT = 5
"""From this many letters on, a form is not mistaken for an ordinary word when it loses its capital or its accents."""
_MAKE_THE_LIST = (
    f"Put it on this machine, make it anew with `covey forbid NAME`, or correct names.forbidden_file in {CONFIG}."
)
_COPY_THE_LIST = (
    "Copy it from the machine that last forbade a name. "
    f"If that list is lost, delete names.forbidden_version from {CONFIG} and run `covey forbid NAME` for each name."
)


def spelling(word: str) -> str:
    return unicodedata.normalize("NFC", word.translate(_UNSEEN))


def listed_names(settings: Names, root: Path) -> list[tuple[str, str]]:
    """Each forbidden name and where it is listed. Raises `BadFile` if the list cannot be read."""
    names = [(name, f"entry {n} of names.forbidden") for n, name in enumerate(settings.forbidden, 1)]
    names += [(line.partition("#")[0], f"line {n} of the list") for n, line in enumerate(_lines(settings, root), 1)]
    return [(name, where) for line, where in names for name in split_names(line)]


def list_versions(settings: Names, root: Path) -> list[str]:
    """The versions that this machine's copy of the list has been through, the oldest first."""
    return [line.removeprefix(VERSION_MARK).strip() for line in _lines(settings, root) if line.startswith(VERSION_MARK)]


def require_current_list(settings: Names, root: Path) -> None:
    """Raises `BadFile` if another machine has forbidden a name since this one got its copy."""
    version = settings.forbidden_version
    if settings.forbidden_file and version and version not in list_versions(settings, root):
        problem = "this machine's copy of the list of forbidden names is out of date."
        raise BadFile(settings.forbidden_file, 1, problem, _COPY_THE_LIST)


def _lines(settings: Names, root: Path) -> list[str]:
    path = settings.forbidden_file
    if not path:
        return []
    try:
        return tidy(decode((root / os.path.expanduser(path)).read_bytes(), path)).splitlines()
    except OSError as error:
        hint = _COPY_THE_LIST if settings.forbidden_version else _MAKE_THE_LIST
        raise BadFile(path, 1, f"the list of forbidden names cannot be read ({error.strerror}).", hint) from None


def split_names(line: str) -> list[str]:
    return [name for name in re.split("[,;]", line) if WORD.search(name)]


class _ListedName(NamedTuple):
    where: str
    surname: str
    others: frozenset[str]
    """The forms of the other words of a name of several."""


@lru_cache(maxsize=4096)
def _spellings(word: str) -> set[str]:
    inflected = forms(word)
    if len(word) >= _DISTINCT:  # the English plural: the Millers, the Joneses
        inflected.add(word + ("es" if word.endswith(("s", "x", "z", "ch", "sh")) else "s"))
    return inflected | {fold(form) for form in inflected if len(form) >= _DISTINCT or form == word}


class Forbidden:
    def __init__(self, names: Iterable[tuple[str, str]], allow: Iterable[str] = ()) -> None:
        names = tuple(names)
        self._allow = frozenset(allow)
        self._identity = (names, self._allow)
        self._harmless: set[str] = set()
        """Runs of text without spaces that held no listed name."""
        self._by_form: dict[str, list[_ListedName]] = {}
        for name, where in names:
            parts = [words for part in spelling(name).lower().split() if (words := WORD.findall(part))]
            every = [word for part in parts for word in part]
            for surname in [word for word in parts[-1] if len(word) > 1] or every[:1]:
                others = frozenset(form for word in every if word != surname for form in _spellings(word))
                for form in _spellings(surname):
                    self._by_form.setdefault(form, []).append(_ListedName(where, surname, others))

    def _candidates(self, word: str) -> list[_ListedName]:
        word = spelling(word)
        found = []
        for part in {word, *_HUMP.split(word)}:
            lower = part.lower()
            if lower in self._by_form:
                found += self._by_form[lower]
            elif len(lower) > _DISTINCT:
                found += self._by_form.get(fold(lower), [])
        return found

    def _cut_short(self, text: str) -> Iterator[Hit]:
        """Most of a name, where the text was shortened in the middle of it."""
        for cut in re.finditer("…", text):
            partial_name = re.search(r"[^\W\d_]{6,}$", text[max(0, cut.start() - 40) : cut.start()])
            if (
                not partial_name
                or not partial_name[0].istitle()
                or partial_name[0] in self._allow
                or self._candidates(partial_name[0])
            ):
                continue
            start = partial_name[0].lower()
            places = [matches[0].where for form, matches in self._by_form.items() if form.startswith(start)]
            if places:
                yield Hit(cut.start() - len(partial_name[0]), cut.start(), start, f"a forbidden name ({places[0]})")

    @property
    def search(self) -> FileSearch:
        return FileSearch(self.scan, skips_binary=True, identity=self._identity)

    def _suspects(self, text: str) -> dict[str, list[_ListedName]]:
        """A long text repeats its words, so each is looked up once, also from one part of it to the next."""
        unknown = set(text.split()) - self._harmless
        suspects = {
            word: matches for word in set(WORD.findall(" ".join(unknown))) if (matches := self._candidates(word))
        }
        if not suspects and len(self._harmless) < _MOST_HARMLESS:
            self._harmless.update(run for run in unknown if len(run) <= _LONGEST_HARMLESS)
        return suspects

    def scan(self, text: str, *, any_case: bool = False) -> Iterator[Hit]:
        if not self._by_form:
            return
        yield from self._cut_short(text)
        suspects = self._suspects(text)
        words = list(WORD.finditer(text)) if suspects else []
        for n, found in enumerate(words):
            if found[0] not in suspects:
                continue
            word = spelling(found[0])
            if word in self._allow:
                continue
            hits = []
            for listed in suspects[found[0]]:
                first, last = (_name_edge(text, words, n, step, listed.others) for step in (-1, 1))
                distinct = len(word) > _DISTINCT or (len(word) == _DISTINCT and word == listed.surname)
                if any_case or first != last or not word.islower() or distinct:
                    what = f"a forbidden name ({listed.where})"
                    hits.append(Hit(words[first].start(), words[last].end(), word.lower(), what))
            if hits:
                yield max(hits, key=lambda hit: hit.end - hit.start)


def _name_edge(text: str, words: list[re.Match[str]], n: int, step: int, others: frozenset[str]) -> int:
    """The furthest neighbour of word `n`, in one direction, that still belongs to the same name."""
    for near in range(n + step, n + 5 * step, step):
        if not 0 <= near < len(words) or spelling(words[near][0]).lower() not in others:
            break
        if not _BETWEEN.fullmatch(text, words[min(n, near)].end(), words[max(n, near)].start()):
            break
        n = near
    return n
