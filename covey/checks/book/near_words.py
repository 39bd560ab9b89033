"""Finding the word of a long list that is one letter from a given one."""

from collections.abc import Iterable, Iterator
from itertools import combinations


def _keys(word: str) -> Iterator[tuple[str, ...]]:
    """Words that are one letter apart share three of their first four letters, in the same order."""
    return combinations(word[:4].ljust(4), 3)


class NearWords:
    def __init__(self, words: Iterable[str]) -> None:
        self._words = list(words)
        self._places: dict[tuple[str, ...], list[int]] = {}
        for place, word in enumerate(self._words):
            for key in _keys(word):
                self._places.setdefault(key, []).append(place)

    def one_letter_from(self, word: str) -> str | None:
        """The word itself, or the first with a letter more, less or replaced, or with two swapped."""
        from rapidfuzz.distance import OSA
        from rapidfuzz.process import extractOne

        places = sorted({place for key in _keys(word) for place in self._places.get(key, ())})
        nearest = extractOne(word, [self._words[place] for place in places], scorer=OSA.distance, score_cutoff=1)
        return nearest[0] if nearest else None
