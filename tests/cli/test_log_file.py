"""`covey log` for a file, a commit, and a turn's prose."""

import json
import unicodedata

import pytest

from covey.errors import BadInput
from covey.operations import log, undo

TEXT = "Ojciec nie wrócił z lasu.\n\n" + "".join(f"Wiersz numer {number}.\n" for number in range(20))


@pytest.fixture
def team(make_team):
    team = make_team({"writer": "perl -pi -e 's/nie //' out/1.md; echo Shorter"}, files={"out/1.md": TEXT})
    team.add("Shorten chapter 1")
    team.dispatch()
    return team


def test_a_file_lists_who_changed_it_why_and_how_much_and_each_id_can_be_shown(team):
    (turn,) = team.turns()
    team.git("mv", "out/1.md", "out/żółw.md")
    team.commit("Rename")
    rows = team.covey("log", "żółw.md", cwd=team.root / "out").stdout.splitlines()
    assert [row.split()[2] for row in rows] == ["autor", "writer", "autor"]
    assert "renamed from out/1.md" in rows[0]
    assert rows[1].startswith(turn.id) and "+0 -1 words" in rows[1] and "Shorten chapter 1 → Shorter" in rows[1]
    assert "1: Ojciec [-nie-] wrócił z lasu." in team.covey("log", turn.id).stdout
    assert "=== out/żółw.md (renamed from out/1.md)" in team.covey("log", rows[0].split()[0]).stdout
    (found,) = json.loads(team.covey("log", "out/żółw.md", "--role", "writer", "--json").stdout)
    assert (found["turn"], found["order"], found["files"][0]["removed"]) == (turn.id, "Shorten chapter 1", 1)
    latest = log.find(team.ws, unicodedata.normalize("NFD", "out/żółw.md"), team.root, limit=1)
    assert (len(latest.changes), latest.has_more) == (1, True)


def test_an_undo_is_listed_as_the_authors(team):
    (turn,) = team.turns()
    undo.undo(team.ws, turn.id)
    row = team.covey("log", "out/1.md").stdout.splitlines()[0]
    assert "autor" in row and "+1 -0 words" in row and "Undo" in row and turn.id in row
    assert "{+nie+}" in log.find(team.ws, row.split()[0], team.root).differences[0].text


def test_a_copy_has_no_past_and_a_deleted_file_or_a_folder_has_one(team):
    team.write("out/2.md", TEXT)
    team.commit("Copy")
    team.git("rm", "-q", "out/1.md")
    team.commit("Delete")

    def summaries(path):
        return [change.origin.summary for change in log.find(team.ws, path, team.root).changes]

    assert summaries("out/2.md") == ["Copy"]
    assert summaries("out/1.md") == ["Delete", "Shorter", "Start"]
    assert summaries("out/") == ["Delete", "Copy", "Shorter", "Start"]


def test_bad_input_is_explained(team):
    (turn,) = team.turns()
    team.write("loose.md", "Text\n")
    team.write(turn.id, "Text\n")
    for name, said in (
        ("z9z9", "There is no turn, task or file `z9z9`"),
        ("out/l.md", "Did you mean `out/1.md`"),
        ("x" * 5000, "There is no turn, task or file"),
        ("loose.md", "No turn and no commit has touched `loose.md`"),
        (f"./{turn.id}", "No turn and no commit has touched"),
        (turn.id, f"Write `./{turn.id}` for the file, or `{turn.id[:-1]}` for the id"),
        ("../x", "outside the workspace"),
        (".", "the whole workspace"),
    ):
        with pytest.raises(BadInput) as refusal:
            log.find(team.ws, name, team.root)
        assert said in str(refusal.value)
    assert log.find(team.ws, turn.id[:-1], team.root).turn == turn


@pytest.mark.parametrize("path", ["out/1.md", "out"])
@pytest.mark.parametrize("is_edited", [False, True])
def test_a_merge_counts_only_for_what_its_maker_changed(team, path, is_edited):
    team.git("checkout", "-qb", "mine", team.turns()[0].base)
    team.append("out/1.md", "Koniec.\n")
    team.commit("The end")
    team.git("merge", "-q", "--no-commit", "main")
    if is_edited:
        team.append("out/1.md", "Dwa słowa.\n")
    team.commit("Merge")
    team.git("checkout", "-qB", "main")
    sizes = {change.origin.summary: change.size("out/1.md") for change in log.find(team.ws, path, team.root).changes}
    assert (sizes["Shorter"], sizes["The end"]) == ("+0 -1 words", "+1 -0 words")
    assert sizes.get("Merge") == ("+2 -0 words" if is_edited else None)
