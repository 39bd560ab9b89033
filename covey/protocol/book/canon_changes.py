"""Which changes of the canon bear on which chapters."""

import re
import sys
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from functools import lru_cache

from covey.protocol.book.corrections import CORRECTIONS
from covey.protocol.formats.text import fold, tidy

FACT_PATTERNS = ("/kanon/", "!/kanon/plan.md", f"!/{CORRECTIONS}")
"""The plan states no fact, and a correction is looked for in the text itself."""

_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_WORD = re.compile(r"[^\W\d_]+")
_ENDING_LETTERS = 2


def fact_lines(texts: Iterable[str]) -> list[str]:
    """Without comments, headings and list marks, so that tidying the canon changes no fact."""
    lines = "\n".join(_COMMENT.sub("", tidy(text)) for text in texts).split("\n")
    return list(dict.fromkeys(filter(None, map(_fact, lines))))


@lru_cache(maxsize=20_000)
def _fact(line: str) -> str:
    """Many versions of the canon are compared, and they share most of their lines."""
    return "" if line.startswith("#") else " ".join(line.split()).lstrip("-*+ ")


def changed_lines(then: list[str], now: list[str]) -> list[str]:
    """Those that were added, and then those that were removed."""
    common = set(then) & set(now)
    return [line for line in (*now, *then) if line not in common]


def distinct_words(text: str) -> set[str]:
    return set(_WORD.findall(" ".join(set(tidy(text).split()))))


class NamesInChapters:
    def __init__(self, words: Mapping[str, set[str]]) -> None:
        """`words` has the `distinct_words` of each chapter."""
        every_word = set[str]().union(*words.values())
        self._ordinary = set(filter(str.islower, every_word))
        names = {word: fold(word) for word in every_word if self._is_name(word)}
        self._names = sorted((names[word], path) for path, found in words.items() for word in found & names.keys())
        """Each name with each chapter that has it."""
        self._bearing: dict[str, set[str]] = {}

    def _is_name(self, word: str) -> bool:
        """A word that the book also has in lower case has only begun a sentence."""
        return len(word) > _ENDING_LETTERS and word[0].isupper() and word.lower() not in self._ordinary

    def bears_on(self, line: str, chapter: str) -> bool:
        """A fact bears on the chapters that have one of its names, in any case. If none has, it bears on all."""
        if line not in self._bearing:
            stems = {_stem(word) for word in _WORD.findall(line) if self._is_name(word)}
            self._bearing[line] = {path for stem in stems for path in self._chapters_with(stem)}
        return not self._bearing[line] or chapter in self._bearing[line]

    def _chapters_with(self, stem: str) -> list[str]:
        first, end = (bisect_left(self._names, (start,)) for start in (stem, stem + chr(sys.maxunicode)))
        return [path for _, path in self._names[first:end]]


def _stem(name: str) -> str:
    return fold(name)[: max(_ENDING_LETTERS, len(name) - _ENDING_LETTERS)]
