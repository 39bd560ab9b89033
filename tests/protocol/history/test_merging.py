"""One change is taken out of a text that has been changed again since."""

import random
import textwrap

import pytest

from covey.protocol.history.merging import merge

A, B, C = "The river rose in the night.", "Nobody in the village slept.", "By morning the bridge was gone."
A2, B2, C2 = "The river rose in the dark.", "Nobody in the town slept.", "By noon the bridge was gone."
X, N = "My father kept the mill open.", "A quite different opening stands here."


def text(*paragraphs):
    return "\n\n".join(" ".join(sentences) for sentences in paragraphs) + "\n"


def undone(before, after, present, prose=True):
    return merge(after, before, present, prose=prose)


@pytest.mark.parametrize(
    ("before", "after", "present", "expected"),
    [
        ([[A, B, C]], [[A, B2, C]], [[A2, B2, C2]], [[A2, B, C2]]),
        ([[A, B, C]], [[A, C]], [[A2, C2]], [[A2, B, C2]]),
        ([[A, B]], [[B]], [[B2]], [[A, B2]]),
        ([[B]], [[A, B]], [[A, B2]], [[B2]]),
        ([[A, B], [C]], [[A], [C]], [[A], [C2]], [[A, B], [C2]]),
        ([[A, B], [C], [X]], [[A], [C], [X]], [[A], [X]], [[A, B], [X]]),
        ([[A, B], [C]], [[A], [C]], [[A], [X], [C]], [[A, B], [X], [C]]),
        ([[A], [B, C]], [[A], [C]], [[A], [X], [C]], [[A], [X], [B, C]]),
        ([[A, B]], [[A]], [[A], [X]], [[A, B], [X]]),
        ([[A], [X], [C]], [[A], [C]], [[N], [A2], [C2]], [[N], [A2], [X], [C2]]),
        ([[A], [C]], [[A], [X], [C]], [[A2], [X], [C2]], [[A2], [C2]]),
        ([[A, B, C]], [[A, B2, C]], [[A], [B2], [C]], [[A], [B], [C]]),
        ([[A, B], [C]], [[A], [B], [C]], [[A2], [B2], [C]], [[A2, B2], [C]]),
        ([[A, B]], [[A, B2]], [[A2, B]], [[A2, B]]),
    ],
)
def test_later_edits_to_other_sentences_stay(before, after, present, expected):
    assert undone(text(*before), text(*after), text(*present)) == text(*expected)


@pytest.mark.parametrize(
    ("before", "after", "present"),
    [
        ([[A, B]], [[A, B2]], [[A, "Nobody in the town slept well."]]),
        ([[A, C]], [[A, B, C]], [[A, B2, C]]),
        ([[A, B, C]], [[A, B2, C]], [[A, C]]),
        ([[A, B], [C]], [[A], [C]], [[C]]),
        ([[A], [C], [N]], [[A], [X], [C], [N]], [[A], [C], [N], [X]]),
        ([[A, X], [C]], [[A], [C]], [[A], [C, X]]),
        ([[A, B, C]], [[A, C]], [[A, X, C]]),
        ([[A], [B], [C]], [[A], [C]], [[X], [N]]),
    ],
    ids=["reworded", "mended", "cut", "paragraph cut", "moved", "put back elsewhere", "replaced", "another text"],
)
def test_later_work_on_the_same_sentence_overlaps(before, after, present):
    assert undone(text(*before), text(*after), text(*present)) is None


def test_a_paragraph_that_was_unwrapped_stays_on_one_line():
    before, after = (textwrap.fill(text([A, middle, C]), 20) + "\n" for middle in (B, B2))
    assert undone(before, after, text([A2, B2, C])) == text([A2, B, C])


def test_the_turns_own_rewrapping_is_taken_back():
    after = textwrap.fill(text([A, B]), 20) + "\n\n" + text([C])
    assert undone(text([A, B], [C]), after, after.replace(C, C2)) == text([A, B], [C2])


def test_lists_headings_and_verse_go_by_line():
    for lines in ("# {}\n- {}\n- {}\n", "{}\n{}\n{}"):
        trees = ("ash birch cedar", "ash beech cedar", "ashes beech cedars", "ashes birch cedars")
        versions = [lines.format(*words.split()) for words in trees]
        assert undone(*versions[:3]) == versions[3]


def test_line_ends_that_were_converted_stay_converted():
    present = text([A2], [C]).replace("\n", "\r\n")
    assert undone(text([A], [B], [C]), text([A], [C]), present) == text([A2], [B], [C]).replace("\n", "\r\n")


def test_a_byte_order_mark_is_no_part_of_the_first_sentence():
    versions = ["\ufeff" + text(sentences) for sentences in ([B], [A, B], [A, B2], [B2])]
    assert undone(*versions[:3]) == versions[3]


def test_code_goes_by_line_and_its_indentation_counts():
    assert undone("a = 1\nb = 1\n", "a = 2\nb = 1\n", "a = 2\nb = 3\n", prose=False) == "a = 1\nb = 3\n"
    assert undone("a = 1\n", "a = 2\n", "if b:\n    a = 2\n", prose=False) is None


@pytest.mark.parametrize("seed", range(20))
def test_any_edits_of_different_sentences_come_apart_however_they_are_wrapped(seed):
    rng = random.Random(seed)

    def sentence():
        return " ".join("".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=5)) for _ in range(8)) + "."

    sentences = [sentence() for _ in range(20)]
    chosen = rng.sample([number for number in range(20) if number % 4], 8)
    first = {number: rng.choice(["", sentence(), f"So {sentences[number]}"]) for number in chosen[:3]}
    later = {number: f"Then {sentences[number]}" for number in chosen[3:]}

    def version(changes):
        now = [changes.get(number, old) for number, old in enumerate(sentences)]
        width = rng.choice([30, 72, 1000])
        return "\n\n".join(textwrap.fill(" ".join(filter(None, now[at : at + 4])), width) for at in range(0, 20, 4))

    def words(text):
        return [paragraph.split() for paragraph in text.split("\n\n")]

    assert words(undone(version({}), version(first), version(first | later))) == words(version(later))
