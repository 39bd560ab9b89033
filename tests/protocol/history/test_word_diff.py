"""Prose is compared by word."""

import random
import textwrap

from covey.protocol.history.word_diff import compare

FILLER = " ".join(f"słowo{number}" for number in range(200))


def shown(before, after):
    return [(each.line, " ".join(piece.marked for piece in each.pieces)) for each in compare(before, after).passages]


def test_a_dropped_word_stands_out_with_its_line_and_a_little_context():
    before = f"# Tytuł\n\n{FILLER}\nOjciec nie wrócił. {FILLER}\n"
    ((line, text),) = shown(before, before.replace("nie ", ""))
    assert line == 4 and "słowo199 Ojciec [-nie-] wrócił. słowo0" in text and len(text) < 150


def test_a_changed_comma_costs_one_word():
    found = compare(f"{FILLER} dom i {FILLER}", f"{FILLER} dom, i {FILLER}")
    assert (len(found.passages), found.added, found.removed) == (1, 1, 1)


def test_rewrapping_and_line_endings_cost_nothing():
    assert shown(FILLER, "\ufeff" + textwrap.fill(FILLER, 60).replace("\n", "\r\n") + "\r\n\r\n") == []


def test_a_split_paragraph_is_shown_but_is_no_word():
    assert shown("Raz. Dwa.", "Raz.\n\nDwa.") == [(1, "Raz. {+¶+} Dwa.")]
    assert compare("Raz. Dwa.", "Raz.\n\nDwa.").added == 0


def test_a_rewritten_sentence_is_not_shredded_by_words_that_match_by_chance():
    assert shown("Tak. Ona szła w las sama.", "Tak. On biegł w pole nocą.") == [
        (1, "Tak. [-Ona szła w las sama.-] {+On biegł w pole nocą.+}")
    ]


def test_no_changed_word_is_left_out():
    chance = random.Random(1)
    for _ in range(200):
        old = [f"w{number}{chance.choice([' ', ' ', ' ', chr(10), chr(10) * 2])}" for number in range(40)]
        new = [word for word in old if chance.random() > 0.1]
        for number in range(chance.randrange(4)):
            new.insert(chance.randrange(len(new) + 1), f"n{number} ")
        pieces = [piece for passage in compare("".join(old), "".join(new)).passages for piece in passage.pieces]
        marked = {kind: {w for p in pieces if p.kind == kind for w in p.text.split()} for kind in ("added", "removed")}
        assert {word.strip() for word in set(old) - set(new)} <= marked["removed"]
        assert {word.strip() for word in set(new) - set(old)} <= marked["added"]


def test_a_paragraph_that_stays_among_new_ones_is_not_shown_as_rewritten():
    first, second, third, fourth = (FILLER.replace("słowo", name) for name in "abcd")
    found = compare(f"{first}\n\n{second}\n\n{FILLER}", f"{FILLER}\n\n{third}\n\n{fourth}")
    assert (found.added, found.removed) == (400, 400)


def test_one_word_is_found_in_a_book_without_paragraphs():
    book = "\n".join(f"słowo{number}" for number in range(20_000))
    assert [line for line, _ in shown(book, book.replace("\nsłowo15000\n", "\ninne\n"))] == [15_001]
