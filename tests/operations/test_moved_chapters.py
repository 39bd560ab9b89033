"""History, blame and undo stay with a chapter that is renamed, rewrapped or renumbered."""

import random
import textwrap
from datetime import timedelta
from pathlib import Path

import pytest

from covey.engine.history import file_history
from covey.engine.history.overlaps import Overlapped
from covey.errors import BadInput
from covey.operations import blame
from covey.operations.undo import undo
from covey.operations.views import blame_view


def chapter(seed, paragraphs=6):
    rng = random.Random(seed)
    words = ["".join(rng.choices("abcdefghijklmnoprstuw", k=6)) for _ in range(300)]
    return [" ".join(f"{' '.join(rng.choices(words, k=12))}." for _ in range(3)) for _ in range(paragraphs)]


FIRST, SECOND, NEW = chapter(1), chapter(2), chapter(3)


def text(paragraphs, width=70):
    return "\n\n".join(textwrap.fill(paragraph, width) for paragraph in paragraphs) + "\n"


def commit(team, subject, **files):
    """Each keyword is a Markdown file with its text, or `None` to delete it."""
    for name, content in files.items():
        if content is None:
            (team.root / f"{name}.md").unlink()
        else:
            team.write(f"{name}.md", content)
    team.commit(subject)
    return team.head()


def history(team, path):
    return [change.origin.summary for change in file_history.changes(team.ws, team.head(), path, 20)]


@pytest.fixture
def team(make_team):
    return make_team({"writer": "true"})


def test_a_chapter_that_is_renamed_and_rewrapped_at_once_keeps_its_history(team):
    commit(team, "draft", a=text(FIRST), b=text(SECOND))
    cut = commit(team, "cut", a=text(FIRST[1:]))
    commit(team, "rename", a=None, b=None, one=text(FIRST[1:], 45), other=text(NEW))
    assert history(team, "one.md") == ["rename", "cut", "draft"]
    assert history(team, "other.md") == ["rename"]
    undo(team.ws, cut)
    assert team.read("one.md").split() == text(FIRST).split()


@pytest.mark.parametrize("later", [FIRST, NEW], ids=["rewrapped", "rewritten"])
def test_going_back_to_before_a_rename_does_not_leave_the_book_without_the_chapter(team, monkeypatch, later):
    then = team.ws.now() - timedelta(hours=2)
    with monkeypatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", then.isoformat())
        commit(team, "draft", a=text(FIRST))
    commit(team, "rename", a=None, one=text(FIRST, 45))
    commit(team, "go on", one=text(later, 50))
    undo(team.ws, "", [str(team.root / "one.md")], since="1h")
    assert team.read("a.md") == text(FIRST)
    assert not (team.root / "one.md").exists()


def renumbered(team):
    """Returns the commit that cut the first chapter's opening, before that chapter became the second."""
    commit(team, "draft", c1=text(["# Chapter 1", *FIRST]), c2=text(["# Chapter 2", *SECOND]))
    cut = commit(team, "cut", c1=text(["# Chapter 1", *FIRST[1:]]))
    commit(team, "polish", c2=text(["# Chapter 2", *SECOND[:-1]]))
    chapters = enumerate([NEW, FIRST[1:], SECOND[:-1]], 1)
    commit(team, "renumber", **{f"c{number}": text([f"# Chapter {number}", *body]) for number, body in chapters})
    return cut


def test_the_history_of_a_renumbered_chapter_is_that_of_its_text(team):
    cut = renumbered(team)
    assert history(team, "c2.md") == ["renumber", "cut", "draft"]
    assert history(team, "c3.md") == ["renumber", "polish", "draft"]
    assert file_history.name_at(team.ws, team.head(), "c2.md", cut) == "c1.md"


def test_an_undo_does_not_go_into_the_chapter_that_took_the_name_and_the_heading(team):
    cut = renumbered(team)
    with pytest.raises(Overlapped, match="renumber"):
        undo(team.ws, cut)


def test_a_renumbered_chapter_is_not_overwritten_with_the_one_that_had_its_name(team, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", (team.ws.now() - timedelta(hours=2)).isoformat())
        commit(team, "draft", c1=text(FIRST), c2=text(SECOND))
    commit(team, "swap", c1=text(SECOND), c2=text(FIRST))
    files = [str(team.root / name) for name in ("c2.md", "c1.md")]
    with pytest.raises(BadInput, match=r"c2\.md was then called c1\.md"):
        undo(team.ws, "", files[:1], since="1h")
    undo(team.ws, "", files, since="1h")
    assert (team.read("c1.md"), team.read("c2.md")) == (text(FIRST), text(SECOND))


def test_a_copy_has_no_history_of_the_file_that_it_was_made_from(team):
    commit(team, "draft", a=text(FIRST))
    commit(team, "copy", a=text(FIRST[1:]), b=text(FIRST, 45))
    assert history(team, "b.md") == ["copy"]


def test_words_that_were_moved_and_then_cut_are_blamed_on_the_cut(team):
    commit(team, "draft", a=text(FIRST), b=text(SECOND))
    commit(team, "move", a=text(FIRST[1:]), b=text([*SECOND, FIRST[0]]))

    def fate():
        (row,) = blame_view.as_json(blame.blame(team.ws, Path("a.md"), FIRST[0]))
        return row["removed"]["summary"], row["path"], row["moved_to"]

    assert fate() == ("move", "a.md", "b.md")
    commit(team, "cut", b=text(SECOND))
    assert fate() == ("cut", "b.md", None)
