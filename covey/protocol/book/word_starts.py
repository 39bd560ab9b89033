"""Finding where some words may start in a long text, many times faster than a pattern of them would."""

from collections.abc import Iterable
from itertools import groupby
from os.path import commonprefix

_SHORTEST_START = 3


def caseless(text: str) -> str:
    """Each letter keeps its place, and those that `re.IGNORECASE` takes for the same become the same."""
    text = text.replace("İ", "i").lower()
    for rare, usual in ("ıi", "ſs", "ςσ"):
        text = text.replace(rare, usual)
    return text


def starts_of(words: Iterable[str]) -> list[str]:
    """A few runs of letters, one of which starts each of the words. Longer runs are found more quickly."""
    alike = groupby(sorted(words), key=lambda word: word[:_SHORTEST_START])
    return [commonprefix(list(group)) for _, group in alike]  # noqa: RUF071 - they are no paths


def places(text: str, sought: Iterable[str]) -> list[int]:
    """In order."""
    found = set()
    for letters in sought:
        place = text.find(letters)
        while place >= 0:
            found.add(place)
            place = text.find(letters, place + 1)
    return sorted(found)
