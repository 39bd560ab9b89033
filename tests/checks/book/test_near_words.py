"""A word is compared with few of the canon's names, and the answer is that of comparing it with all."""

import random
from itertools import product

from rapidfuzz import process
from rapidfuzz.distance import OSA

from covey.checks.book.near_words import NearWords


def test_the_answer_is_that_of_comparing_with_every_word():
    words = ["".join(letters) for length in range(1, 7) for letters in product("abc", repeat=length)]
    for seed in range(4):
        listed = random.Random(seed).sample(words[: 40 * 3**seed], 6 * 2**seed)
        near = NearWords(listed)
        for word in words:
            nearest = process.extractOne(word, listed, scorer=OSA.distance, score_cutoff=1)
            assert near.one_letter_from(word) == (nearest[0] if nearest else None)


def test_names_that_start_differently_are_not_compared(monkeypatch):
    compared = []
    extract = process.extractOne
    monkeypatch.setattr(
        process, "extractOne", lambda word, others, **how: compared.extend(others) or extract(word, others, **how)
    )
    near = NearWords(["wokulski", "rzeckiego", "ochocki", "starski", "krzeszowska"])
    assert near.one_letter_from("owkulski") == "wokulski"
    assert compared == ["wokulski"]
