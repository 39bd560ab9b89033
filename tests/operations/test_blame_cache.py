"""Blame remembers how versions differ, so that it reads each version once."""

import random
import textwrap
from pathlib import Path

import pytest

from covey.operations import blame
from covey.protocol.blame.paragraphs import Paragraphs


@pytest.fixture
def team(make_team):
    """A file whose paragraphs were added, reworded, removed, moved, rewrapped and spaced anew."""
    team = make_team({"writer": "true"})
    rng = random.Random(1)
    paragraphs = ["The lantern was lost."]
    for number in range(18):
        paragraphs.insert(rng.randint(0, len(paragraphs)), " ".join(f"w{rng.randrange(999)}" for _ in range(20)))
        place = rng.randrange(len(paragraphs))
        paragraphs[place] = textwrap.fill(f"{paragraphs[place]} more", rng.randint(30, 60))
        paragraphs.insert(0, paragraphs.pop(rng.randrange(len(paragraphs))))
        kept = [each for each in paragraphs if number < 9 or "lantern" not in each]
        team.write("a.md", "".join(each + rng.choice(["\n\n", "\n\n", "\n\n\n"]) for each in kept))
        team.commit(f"Edit {number}")
    return team


def answers(team):
    return [blame.blame(team.ws, Path("a.md"), words).credits for words in ("", "more", "lantern was lost")]


def test_later_calls_compare_only_new_versions_and_answer_the_same(team, monkeypatch):
    compared = []
    compare = Paragraphs.compared_with
    monkeypatch.setattr(Paragraphs, "compared_with", lambda self, data: compared.append(data) or compare(self, data))
    first = blame.blame(team.ws, Path("a.md")).credits
    compared.clear()
    assert answers(team)[0] == first and not compared
    before = team.read("a.md")
    team.append("a.md", "A new ending.\n")
    team.commit("End")
    extended = answers(team)
    assert compared == [before.encode()]

    cache = team.ws.repo.state / "blame-1.sqlite"
    for number, words in enumerate(("", "more", "lantern was lost")):
        cache.unlink()
        assert blame.blame(team.ws, Path("a.md"), words).credits == extended[number]
    cache.write_bytes(b"damaged" * 1000)
    assert answers(team) == extended
    compared.clear()
    assert answers(team) == extended and not compared
