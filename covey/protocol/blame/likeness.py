"""Whether a text is a changed version of another, judged by the words that they share in the same order."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import Indel, LCSseq

_WORD = re.compile(r"[\u2e80-\u9fff]|[^\W\u2e80-\u9fff]+")  # in Chinese and Japanese, each sign counts as a word
_CONTAINED = 0.8
"""If this share of the shorter text is in the longer, it was cut from it or has grown into it."""
_LETTERS = 0xD800


class Threshold(NamedTuple):
    share: float
    """Of both texts' words."""
    words: int
    """That a text must share with a much longer one."""


IN_PLACE = Threshold(0.4, 3)
ELSEWHERE = Threshold(0.6, 8)


def is_plainly_alike(one: str, other: str) -> bool:
    """A quick answer for the usual edit, which leaves most words as they were."""
    return Indel.normalized_similarity(one.split(), other.split()) >= _CONTAINED


class Candidates:
    def __init__(self, texts: Iterable[str]) -> None:
        self._letters: dict[str, str] = {}
        self._texts = [self._spelled(text) for text in texts]

    def _spelled(self, text: str) -> str:
        """One letter for each word, since rapidfuzz is much faster on strings than on lists."""
        letters = self._letters
        words = _WORD.findall(text.lower()) or [text]
        for word in words:
            if word not in letters:
                letters[word] = chr(len(letters) % _LETTERS)
        return "".join(map(letters.__getitem__, words))

    def closest(self, text: str, threshold: Threshold, among: range | None = None) -> int | None:
        """The place of the candidate that `text` is a version of."""
        first = among.start if among else 0
        texts = self._texts[first : among.stop] if among else self._texts
        spelled = self._spelled(text)
        alike = process.extractOne(spelled, texts, scorer=Indel.normalized_similarity, score_cutoff=threshold.share)
        if alike:
            return first + alike[2]
        sharing = process.extract(spelled, texts, scorer=LCSseq.similarity, score_cutoff=threshold.words)
        for other, shared, place in sharing:
            if shared >= _CONTAINED * min(len(spelled), len(other)):
                return first + place
        return None
