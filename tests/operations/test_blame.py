"""Blame follows a paragraph back to the commit that wrote it, and a turn back to the author's order."""

import json
import textwrap
from pathlib import Path

import pytest

from covey.errors import BadInput
from covey.mcp.file_tools import BlameTool
from covey.operations import author, blame, undo
from covey.operations.views import blame_view
from covey.operations.views.spans import plain

MILL = "The mill stood by the river, and nobody in the village could say who had built it."
MAY = "Grandfather came in May 1863. He carried a lantern and a sack of rye."
WINTER = "That winter was so cold that the wolves walked over the ice into town."
SCHOOL = "Marta taught at the school for forty years without missing one day."


def text(*paragraphs, width=200):
    return "\n\n".join(textwrap.fill(paragraph, width) for paragraph in paragraphs) + "\n"


@pytest.fixture
def team(make_team):
    return make_team({"writer": "true"})


def commit(team, subject, **files):
    """Each keyword is a Markdown file with its text, or `None` to delete it."""
    for name, content in files.items():
        if content is None:
            (team.root / f"{name}.md").unlink()
        else:
            team.write(f"{name}.md", content)
    team.commit(subject)


def rows(team, path, words=""):
    return blame_view.as_json(blame.blame(team.ws, Path(path), words))


def subjects(team, path, *deeds, words=""):
    deeds = deeds or ("written", "changed")
    return [tuple(row[deed] and row[deed]["summary"] for deed in deeds) for row in rows(team, path, words)]


def test_rewrapping_moving_splitting_and_joining_change_no_words(team):
    commit(team, "first", a=text(MILL, MAY))
    commit(team, "second", a=text(MILL, MAY, WINTER))
    commit(team, "reword", a=text(MILL.replace("river", "stream"), MAY, WINTER))
    mill = MILL.replace("river", "stream")
    commit(team, "rewrap and move", a=text(WINTER, mill, MAY, width=30).replace("\n", "\r\n"))
    assert subjects(team, "a.md") == [("second", "second"), ("first", "reword"), ("first", "first")]
    commit(team, "regroup", a=text(f"{WINTER} {mill}", MAY[:29], MAY[30:]))
    assert subjects(team, "a.md") == [("first", "reword"), ("first", "first"), ("first", "first")]
    assert [row["line"] for row in rows(team, "a.md")] == [1, 3, 5]


def test_a_paragraph_is_followed_between_files_and_through_renames(team):
    commit(team, "first", a=text("# One", MILL, MAY, SCHOOL), b=text(WINTER))
    commit(team, "move", a=text("# One", MAY, SCHOOL), b=text(WINTER, MILL))
    commit(team, "move and reword", a=text("# One", SCHOOL), b=text(WINTER, MILL, MAY.replace("May", "June")))
    commit(team, "rename", b=None, c=text(WINTER, MILL, MAY.replace("May", "June"), "The end."))
    assert subjects(team, "c.md") == [("first",) * 2, ("first",) * 2, ("first", "move and reword"), ("rename",) * 2]
    assert [row["written_in"] for row in rows(team, "c.md")] == ["b.md", "a.md", "a.md", "c.md"]
    assert [(row["removed"]["summary"], row["moved_to"]) for row in rows(team, "a.md", "the mill")] == [
        ("move", "b.md")
    ]


@pytest.mark.parametrize("steps", [("cut", "paste"), ("paste", "cut")])
def test_a_move_may_take_two_commits(team, steps):
    commit(team, "first", a=text(MILL, MAY), b=text(WINTER))
    for step in steps:
        commit(team, step, **({"a": text(MAY)} if step == "cut" else {"b": text(WINTER, MILL)}))
    assert subjects(team, "b.md") == [("first", "first")] * 2
    assert [row["moved_to"] for row in rows(team, "a.md", "the mill")] == ["b.md"]


def test_renumbered_chapters_keep_their_writers(team):
    commit(team, "one", a=text("# Title", MILL))
    commit(team, "two", b=text("# Title", MAY))
    commit(team, "renumber", a=text(WINTER), b=text("# Title", MILL), c=text("# Title", MAY))
    assert subjects(team, "b.md") == [("one", "one")] * 2
    assert subjects(team, "c.md") == [("two", "two")] * 2


@pytest.mark.parametrize(
    "spoiled", [text(MILL), text(MILL, SCHOOL), text(MILL, MAY.replace("May", "June"), "No."), None]
)
def test_words_that_come_back_are_their_first_writers(team, spoiled):
    commit(team, "first", a=text(MILL, MAY, "Yes."))
    commit(team, "spoil", a=spoiled)
    for number in range(4):
        commit(team, "other work", b=f"{number}\n")
    commit(team, "undo", a=text(MILL, MAY, "Yes."))
    assert subjects(team, "a.md", "written", "changed", "restored")[1:] == [("first", "first", "undo")] * 2


def test_who_removed_that_sentence(team):
    commit(team, "first", a=text(MILL, "Grandfather came in May 1863.", width=30))
    commit(team, "add", a=text(MILL, MAY, width=30))
    assert subjects(team, "a.md", "written", "added", words="a lantern") == [("first", "add")]
    commit(team, "trim", a=text(MILL, "Grandfather came in May 1863."))
    commit(team, "report", report=text("It lacks that he carried a lantern and a sack."))
    commit(team, "rename", a=None, b=text(MILL, "Grandfather came in May 1863.", WINTER))
    wanted = "he carried a lantern and a sack"
    assert subjects(team, "b.md", "written", "added", "removed", words=wanted) == [("first", "add", "trim")]
    assert rows(team, "b.md", wanted)[0]["moved_to"] is None
    commit(team, "delete", b=None)
    assert subjects(team, "b.md", "written", "removed", words="wolves") == [("rename", "delete")]


def test_each_side_of_a_merge_keeps_its_credit(team):
    commit(team, "first", a=text(MILL, "* * *", MAY, "* * *", SCHOOL))
    team.git("checkout", "-qb", "side")
    commit(team, "side", a=text(MILL, "* * *", MAY, "* * *", WINTER))
    team.git("checkout", "-q", "main")
    commit(team, "main", a=text(MILL.replace("river", "stream"), "* * *", MAY, "* * *", SCHOOL))
    team.git("merge", "-q", "--no-edit", "side")
    assert subjects(team, "a.md") == [("first", "main"), *[("first", "first")] * 3, ("side", "side")]
    assert subjects(team, "a.md", "removed", words="Marta taught") == [("side",)]


def test_code_and_lists_go_by_line(team):
    team.write("a.py", "def one():\n    if x == 1:\n        return None\n")
    commit(team, "first", facts="- Born in 1840.\n")
    team.write("a.py", "def one():\n    if x != 1:\n        return None\n\n\ndef two():\n    return None\n")
    commit(team, "second", facts="- Born in 1840.\n- Came in May\n  of 1863.\n")
    assert subjects(team, "a.py") == [("first",) * 2, ("first", "second"), ("first",) * 2, *[("second",) * 2] * 2]
    assert subjects(team, "a.py", "removed", words="x == 1") == [("second",)]
    assert subjects(team, "facts.md") == [("first", "first"), ("second", "second")]


def test_bad_input_is_named(team):
    team.write("folder/picture.png", b"\x89PNG\0\0")
    commit(team, "first", chapter=text(MILL), gone=text(MAY))
    commit(team, "second", gone=None)
    team.write("draft.md", "Not committed.\n")
    head = team.head()
    for path, words, said in [
        ("chaptre.md", "", "No turn or commit has touched chaptre.md. Did you mean `chapter.md`"),
        ("draft.md", "", "No turn or commit has touched draft.md"),
        ("folder", "", "is a folder"),
        (".", "", "is a folder"),
        ("folder/picture.png", "", "not UTF-8 text"),
        ("../elsewhere.md", "", "outside the workspace"),
        ("gone.md", "", "has been deleted"),
        ("chapter.md", "a dragon", "No committed version of chapter.md has the words “a dragon”"),
        ("chapter.md", "?!", "no word to look for"),
    ]:
        with pytest.raises(BadInput, match=said):
            rows(team, path, words)
    assert team.head() == head
    assert team.said == ["draft.md has uncommitted changes, which blame does not see. `covey save` commits them."]


@pytest.mark.heavy
def test_a_turn_goes_back_to_the_authors_order_through_delegation_a_hand_over_and_a_retry(make_team, tmp_path):
    tried = tmp_path / "tried"
    team = make_team(
        {
            "lead": "covey task add 'Draft it' --role writer",
            "writer": f"mkdir -p out; echo '{MAY}' > out/1.md; covey done Drafted --next editor",
            "editor": f"test -e {tried} || {{ touch {tried}; exit 1; }}; echo '{MAY[:29]}' > out/1.md",
        }
    )
    author.say(team.ws, "Write about grandfather")
    team.dispatch()
    team.covey("task", "retry", team.turns()[-1].task)
    team.dispatch()
    lead, writer, _, editor = team.turns()
    [row] = json.loads(team.covey("blame", "1.md", "a", "lantern", "--json", cwd=team.root / "out").stdout)
    order = {"kind": "task", "id": lead.task, "by": "autor", "text": "Write about grandfather"}
    assert [(row[deed]["turn"], row[deed]["role"], row[deed]["order"]) for deed in ("written", "removed")] == [
        (writer.id, "writer", order),
        (editor.id, "editor", order),
    ]
    shown = team.covey("blame", "out/1.md", "a lantern").stdout
    assert "no longer in out/1.md" in shown
    assert f"removed  editor, turn {editor.id}" in shown
    shown = plain(blame_view.view(blame.blame(team.ws, Path("out/1.md")), team.ws.now()))
    assert f"{writer.id} writer  {editor.id} editor  Grandfather came" in shown
    assert f"your order (task {lead.task}): Write about grandfather" in shown


def test_a_chains_step_goes_back_to_its_mandate(make_team):
    team = make_team({"writer": f"mkdir -p out; echo '{MAY}' > out/1.md", "critic": "true"})
    team.covey("chain", "writer,critic", "Chapter one, briefly")
    [row] = rows(team, "out/1.md")
    assert (row["written"]["order"]["kind"], row["written"]["order"]["text"]) == ("chain", "Chapter one, briefly")


def test_a_shallow_clone_says_what_it_lacks_and_a_new_one_gives_the_same_answer(make_team):
    team = make_team({"writer": f"mkdir -p out; echo '{MAY}' > out/1.md"}, remote=True)
    team.add("Write about grandfather")
    team.dispatch()
    fresh = team.clone("fresh")
    assert rows(fresh, "out/1.md") == rows(team, "out/1.md")
    assert rows(fresh, "out/1.md")[0]["written"]["order"]["text"] == "Write about grandfather"
    assert [file.name for file in fresh.ws.repo.state.glob("*.sqlite")] == ["blame-1.sqlite"]  # no cache of records
    shallow = team.clone("shallow", "--depth", "1")
    assert "lacks older history" in plain(blame_view.view(blame.blame(shallow.ws, Path("out/1.md")), team.ws.now()))


def test_an_undo_gives_a_sentence_back_to_its_writer_also_over_mcp(make_team):
    team = make_team(
        {"writer": f"mkdir -p out; echo '{MAY}' > out/1.md", "editor": f"echo '{MAY[:29]}' > out/1.md"},
    )
    for role in ("writer", "editor"):
        team.add(f"Work for the {role}", role=role)
        team.dispatch()
    writer, editor = team.turns()
    assert f"removed  editor, turn {editor.id}" in BlameTool("out/1.md", "a sack of rye").run(team.ws)
    undo.undo(team.ws, editor.id)
    [row] = rows(team, "out/1.md", "a sack of rye")
    assert [row[deed]["turn"] for deed in ("written", "changed", "added")] == [writer.id] * 3
    assert (row["restored"]["role"], row["restored"]["order"], row["removed"]) == ("autor", None, None)


def test_approvals_that_land_in_one_commit_keep_their_own_turns(make_team):
    settings = {"approval": True, "sandbox": False}
    team = make_team({name: {"command": f"mkdir -p out; echo {name} > out/{name}.md"} | settings for name in "ab"})
    answers = [f"- {team.add(role=name)}: tak\n" for name in "ab"]
    team.dispatch()
    team.append("SKRZYNKA.md", "".join(answers))
    team.commit("Yes to both")
    team.dispatch()
    one, other = (rows(team, f"out/{name}.md")[0]["written"] for name in "ab")
    assert one["commit"] == other["commit"]
    assert [one["turn"], other["turn"]] == [turn.id for turn in team.turns()]
