"""A name's pattern is slow, so it is tried only where the name may stand."""

import re
import sys

from covey.protocol.book.corrections import Corrections
from covey.protocol.book.word_starts import caseless


def searches(work):
    """The result, and how often a pattern was tried or set to search."""
    calls = []

    def note(frame, event, called):
        if event == "c_call" and isinstance(getattr(called, "__self__", None), re.Pattern):
            calls.append(called)

    sys.setprofile(note)
    try:
        return work(), len(calls)
    finally:
        sys.setprofile(None)


def test_names_that_a_text_lacks_cost_no_search():
    text = "Szliśmy długo nad rzeką, a Marta milczała.\n" * 3
    counts = []
    for absent in ([], [f"- Wy{letter}ałkiewicz → Wy{letter}ałkowicz" for letter in "bcdfghjklm"]):
        corrections = Corrections.parse("\n".join(["- Marta → Olga", *absent]))
        corrections.apply(text)
        read, count = searches(lambda corrections=corrections: corrections.apply(text))
        assert read == text.replace("Marta", "Olga")
        counts.append(count)
    assert counts[0] == counts[1]


def test_no_letter_changes_its_place_without_its_case():
    letters = "".join(map(chr, range(sys.maxunicode // 8)))
    assert len(caseless(letters)) == len(letters)


def test_only_whole_words_are_levelled():
    assert Corrections.parse("Zofia → Olga").levelled("Oldze, zOldze, Oldzea, Oldze") == "Olgi, zOldze, Oldzea, Olgi"
