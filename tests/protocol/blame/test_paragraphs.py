"""Comparing two versions by their changed stretch gives what splitting both whole would."""

import random

import pytest

from covey.protocol.blame.paragraphs import Paragraphs

PIECES = [b"\n", b"\n", b"\n\n", b"\r\n", b" ", b"- ", b"# ", b">", b"1", b". ", b"one", b"two", b"|"]


@pytest.mark.parametrize("prose", [True, False])
def test_an_older_version_is_split_as_it_would_be_alone(prose):
    rng = random.Random(1)
    for _ in range(3000):
        pieces = rng.choices(PIECES, k=rng.randrange(60))
        newer = Paragraphs.of(b"".join(pieces), prose)
        for _ in range(rng.randrange(3)):
            at = rng.randint(0, len(pieces))
            pieces[at : at + rng.randrange(4)] = rng.choices(PIECES, k=rng.randrange(4))
        older, hunks = newer.compared_with(b"".join(pieces))
        assert older == Paragraphs.of(b"".join(pieces), prose)
        patched = list(older.parts)
        for hunk in reversed(hunks):
            patched[hunk.older.start : hunk.older.stop] = newer.parts[hunk.newer.start : hunk.newer.stop]
        assert [part.rstrip() for part in patched] == [part.rstrip() for part in newer.parts]


@pytest.mark.parametrize(
    ("wanted", "places"),
    [("he came", [1]), ("ZOLW", [0]), ("late he", [0, 1]), ("186", []), ("五月", [2]), ("came, in may!", [1])],
)
def test_words_are_found_whole_and_as_dictated(wanted, places):
    paragraphs = Paragraphs.of("Żółw: she came late.\n\nHe came\nin May 1863.\n\n他五月来了\n".encode(), prose=True)
    assert paragraphs.holding(wanted) == places
