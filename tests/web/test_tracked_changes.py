"""Prose with its changes in line."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from covey.protocol.history.tracking import track
from covey.web.folding import folded

MILL = "Młyn stał nad rzeką od zawsze. Ojciec nie lubił o nim mówić. Tak."
FERRY = "Prom odpływał o szóstej i wracał po zmroku. Nikt na niego nie czekał."
FLOOD = "Woda przyszła w nocy i zabrała most. Rano nie było już drogi do miasta. Zostaliśmy sami na tydzień."
MARKS = {"same": "{}", "removed": "[-{}-]", "added": "[+{}+]", "moved_away": "[<{}<]", "moved_here": "[>{}>]"}


def text(*paragraphs):
    return "\n\n".join(paragraphs) + "\n"


def marked(before, after):
    return [
        " ".join(MARKS[kind].format(words.strip()) for kind, words in paragraph.pieces)
        for paragraph in track(before, after)
        if paragraph.has_changed
    ]


def test_a_paragraph_inserted_before_an_edited_one_takes_none_of_its_words():
    new = "Prom był stary i nikt o nim nie pamiętał."
    assert marked(text(MILL, FERRY), text(MILL, new, FERRY.replace("szóstej", "piątej"))) == [
        f"[+{new}+]",
        FERRY.replace("szóstej", "[-szóstej-] [+piątej+]"),
    ]


def test_a_word_dropped_from_a_split_paragraph_is_marked():
    split = MILL.replace(" Ojciec nie", "\n\nOjciec")
    assert marked(text(MILL), text(split)) == [
        "Młyn stał nad rzeką od zawsze. [+¶+]",
        "Ojciec [-nie-] lubił o nim mówić. Tak.",
    ]
    assert marked(text(MILL, FERRY), text(f"{MILL} {FERRY}")) == [f"{MILL} [-¶-] {FERRY}"]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_rewrapping_marks_nothing_and_hides_nothing(ending):
    wrapped = text(MILL, FERRY).replace(" o", "\no").replace("\n", ending)
    assert marked(text(MILL, FERRY), wrapped) == []
    assert marked(text(MILL, FERRY), wrapped.replace("nie czekał", "czekał")) == [FERRY.replace("nie ", "[-nie-] ")]


def test_rewrapping_a_paragraph_without_a_full_stop_marks_nothing():
    whole, wrapped = "Przewoźnik podniósł się i powiedział:", "Przewoźnik podniósł się i\npowiedział:"
    assert marked(whole, wrapped) == marked(wrapped, whole) == []


def test_a_moved_paragraph_is_recognised_with_the_word_that_it_lost():
    moved = MILL.replace("zawsze. Ojciec nie lubił o nim mówić", "zawsze. Ojciec nie lubił o nim")
    assert marked(text(MILL, FERRY, FLOOD), text(FERRY, FLOOD, MILL)) == [f"[<{MILL}<]", f"[>{MILL}>]"]
    assert marked(text(MILL, FERRY, FLOOD), text(FERRY, FLOOD, moved))[1] == (
        "[>Młyn stał nad rzeką od zawsze. Ojciec nie lubił o>] [-nim mówić.-] [+nim.+] [>Tak.>]"
    )


def test_a_list_keeps_its_lines_and_each_paragraph_knows_its_own():
    first, second = track("# Plan\n\n\n- one\n- two\n", "# Plan\n\n\n- one\n- two\n- three\n")
    assert (first.line, second.line) == (1, 4)
    assert [words for _, words in second.pieces] == [" - one\n- two", "\n- three"]


def test_what_is_far_from_a_change_is_folded():
    long = " ".join(f"słowo{number}" for number in range(200)) + "."
    runs = folded(track(text(MILL, FERRY, long), text(MILL, FERRY, long.replace("słowo100", "inne"))))
    assert [(run.is_folded, len(run.paragraphs)) for run in runs] == [(True, 2), (False, 1)]
    [paragraph] = runs[1].paragraphs
    assert [piece.kind for piece in paragraph.pieces] == ["folded", "same", "removed", "added", "same", "folded"]
    assert "słowo99 inne słowo101" in paragraph.quote


TEXTS = st.lists(st.sampled_from([*MILL.split(". "), FERRY, "nie", ".", "-", "\n", "\n\n", "\r\n"]), max_size=14).map(
    " ".join
)


@given(TEXTS, TEXTS)
def test_no_word_of_either_version_is_lost(before, after):
    paragraphs = track(before, after)

    def words(*kinds):
        found = (piece.text for each in paragraphs for piece in each.pieces if piece.kind in kinds)
        return "".join(found).replace("¶", "").split()

    assert words("same", "added", "moved_here") == after.split()
    assert Counter(words("same", "removed", "moved_here")) == Counter(before.split())
    shown = [piece.text for run in folded(paragraphs) for each in run.paragraphs for piece in each.pieces]
    assert " ".join(shown).replace("¶", "").split() == words(*MARKS)
