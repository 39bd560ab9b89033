"""Which changes of the canon bear on which chapters."""

import re
from collections.abc import Iterable, Mapping

from covey.protocol.book.corrections import CORRECTIONS
from covey.protocol.formats.text import fold, tidy

FACT_PATTERNS = ("/kanon/", "!/kanon/plan.md", f"!/{CORRECTIONS}")
"""The plan states no fact, and a correction is looked for in the text itself."""

_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_WORD = re.compile(r"[^\W\d_]+")
_ENDING_LETTERS = 2


def fact_lines(texts: Iterable[str]) -> list[str]:
    """Without comments, headings and list marks, so that tidying the canon changes no fact."""
    lines = (line for text in texts for line in _COMMENT.sub("", tidy(text)).split("\n") if not line.startswith("#"))
    return list(dict.fromkeys(filter(None, (" ".join(line.split()).lstrip("-*+ ") for line in lines))))


def changed_lines(then: list[str], now: list[str]) -> list[str]:
    """Those that were added, and then those that were removed."""
    common = set(then) & set(now)
    return [line for line in (*now, *then) if line not in common]


class NamesInChapters:
    def __init__(self, chapters: Mapping[str, str]) -> None:
        words = {path: set(_WORD.findall(tidy(text))) for path, text in chapters.items()}
        self._ordinary = {word for found in words.values() for word in found if word.islower()}
        self._names = {path: {fold(word) for word in found if self._is_name(word)} for path, found in words.items()}
        self._bearing: dict[str, set[str]] = {}

    def _is_name(self, word: str) -> bool:
        """A word that the book also has in lower case has only begun a sentence."""
        return len(word) > _ENDING_LETTERS and word[0].isupper() and word.lower() not in self._ordinary

    def bears_on(self, line: str, chapter: str) -> bool:
        """A fact bears on the chapters that have one of its names, in any case. If none has, it bears on all."""
        if line not in self._bearing:
            stems = tuple(_stem(word) for word in _WORD.findall(line) if self._is_name(word))
            naming = {path for path, names in self._names.items() if any(name.startswith(stems) for name in names)}
            self._bearing[line] = naming or set(self._names)
        return chapter in self._bearing[line]


def _stem(name: str) -> str:
    return fold(name)[: max(_ENDING_LETTERS, len(name) - _ENDING_LETTERS)]
