"""The author takes back one turn, or puts files back to a moment."""

import subprocess
from datetime import timedelta

import pytest

from covey.errors import BadInput, CoveyError, Obstructed, Refused
from covey.mcp.file_tools import UndoTool
from covey.operations import author, log, report
from covey.operations.undo import undo
from tests.support import ways
from tests.support.attached import KRYTYK, hand_over, ja, pull, verb
from tests.support.team import settle, until
from tests.support.undoing import CHAPTER, ONE, edit, turn, writers


@pytest.fixture
def team(make_team):
    return writers(make_team)


def refused(team, kind, match, *args, **options):
    head = team.head()
    with pytest.raises(kind, match=match) as caught:
        undo(team.ws, *args, **options)
    assert team.head() == head
    return str(caught.value)


@pytest.mark.heavy
def test_one_turn_comes_out_from_under_ten_later_ones_and_its_bookkeeping_stays(make_team):
    numbers = " ".join(f"Sentence {number} is old." for number in range(11))
    team = writers(make_team, files={ONE: numbers + "\n"})
    first = turn(team, f"{edit('5 is old', '5 is wrong')}; covey remember Lesson")
    for number in (0, 1, 2, 3, 4, 6, 7, 8, 9, 10):
        turn(team, edit(f" {number} is old", f" {number} is new"))
    undo(team.ws, first.id)
    assert team.read(ONE) == numbers.replace("old", "new").replace("5 is new", "5 is old") + "\n"
    assert team.subjects()[-1].startswith(f"[autor] Undo turn {first.id}")
    record = team.turns()[-1]
    assert team.git("show", "--format=", "--name-only").split() == [record.path, ONE]
    assert team.git("status", "--porcelain") == ""


def test_only_the_turns_that_overlap_are_named(team):
    first = turn(team, edit("1863", "1864"))
    other = turn(team, edit("gone", "lost"))
    second = turn(team, edit("May 1864", "June 1864"))
    team.write(ONE, team.read(ONE).replace("June", "July"))
    team.commit("My own edit")
    said = refused(team, CoveyError, ONE, first.id)
    assert second.id in said and team.head()[:10] in said and other.id not in said
    for id in (team.head()[:10], second.id, first.id):
        undo(team.ws, id)
    assert team.read(ONE) == CHAPTER.replace("gone", "lost")


def test_an_undo_is_in_the_log_and_can_be_undone_and_twice_says_so(team):
    first = turn(team, edit("1863", "1864"))
    undone = undo(team.ws, first.id).turn
    assert log.turns(team.ws)[0] == undone and "1863" in log.detail(team.ws, undone.id).diff
    assert report.report(team.ws).timeline[-1].turn == undone.id
    turn(team, edit("May", "June"))
    assert undone.id in refused(team, BadInput, "undone already", first.id)
    undo(team.ws, team.turns()[-1].id)
    undo(team.ws, undone.id)
    assert "1864" in team.read(ONE)
    undo(team.ws, first.id)
    assert team.read(ONE) == CHAPTER


def test_files_are_undone_one_by_one(team, monkeypatch):
    first = turn(team, f"{edit('1863', '1864')}; echo new > out/2.md")
    monkeypatch.chdir(team.root / "out")
    undo(team.ws, first.id, ["1.md"])
    assert (team.read(ONE), team.read("out/2.md")) == (CHAPTER, "new\n")
    refused(team, BadInput, "undone already", first.id, ["1.md"])
    undo(team.ws, first.task)
    assert not (team.root / "out/2.md").exists()


def test_added_deleted_renamed_binary_and_executable_files(make_team):
    files = {ONE: CHAPTER, "out/gone.md": "Gone.\n", "out/a.png": b"\0a", "out/run": "#!/bin/sh\n", "out/d": "file\n"}
    team = writers(make_team, files=files)
    start = team.git("rev-parse", "main:out")
    script = f"mv {ONE} out/ą.md; cd out; rm gone.md d; mkdir d; echo x > d/x; printf '\\0b' > a.png; chmod -x run"
    undo(team.ws, turn(team, script).id)
    assert team.git("rev-parse", "main:out") == start and team.git("status", "--porcelain") == ""


def test_a_file_is_followed_through_renames(team):
    first = turn(team, edit("1863", "1864"))
    renaming = turn(team, f"mv {ONE} out/one.md")
    turn(team, edit("gone", "lost", "out/one.md"))
    undo(team.ws, first.id, [str(team.root / "out/one.md")])
    assert team.read("out/one.md") == CHAPTER.replace("gone", "lost")
    undo(team.ws, renaming.id)
    assert team.read(ONE) == CHAPTER.replace("gone", "lost") and not (team.root / "out/one.md").exists()


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ("echo One. > out/new.md", "echo Two. >> out/new.md"),
        (f"rm {ONE}", f"mkdir -p out; echo Anew. > {ONE}"),
        (edit("1863", "1864"), f"rm {ONE}"),
        (f"printf '\\0a' > {ONE}", f"printf '\\0b' > {ONE}"),
        (f"mv {ONE} out/2.md", f"echo Another. > {ONE}"),
        (f"rm {ONE}", f"mkdir -p {ONE}; echo Part. > {ONE}/a"),
    ],
)
@pytest.mark.heavy
def test_later_work_on_a_whole_file_is_never_lost(team, first, later):
    first, later = turn(team, first), turn(team, later)
    refused(team, CoveyError, later.id, first.id)


@pytest.mark.parametrize("way", ways.WAYS)
@pytest.mark.heavy
def test_however_the_turn_was_taken(make_team, tmp_path, way):
    taken = way(make_team, tmp_path, files={ways.REPORT: "Old.\n"})
    taken.team.add()
    undo(taken.team.ws, taken.take(ways.writing("New.\n")).id)
    assert taken.landed() == "Old." and taken.team.holder() == "dyspozytor"


def test_an_attached_roles_commits_go_and_the_authors_between_them_stay(make_team):
    team = make_team({"krytyk": KRYTYK}, files={"raporty/1.md": "A.\n\nB.\n\nC.\n"})
    team.add()
    team.dispatch()
    for text, subject in (("A1.\n\nB.\n\nC.\n", "[KR] Begin"), ("A1.\n\nMine.\n\nC.\n", "Mine")):
        team.write("raporty/1.md", text)
        team.commit(subject)
    hand_over(team, "A2.\n\nMine.\n\nC1.\n", push=False)
    team.dispatch()
    undo(team.ws, team.turns()[-1].id)
    assert team.read("raporty/1.md") == "A.\n\nMine.\n\nC.\n"


def test_approved_work(team):
    proposed = turn(team, edit("1863", "1864"), approval=True)
    refused(team, BadInput, "has not landed", proposed.id)
    author.approve(team.ws, proposed.id)
    undo(team.ws, proposed.id)
    assert team.read(ONE) == CHAPTER


def test_with_a_remote_it_is_pushed_and_sees_what_others_pushed(make_team):
    team = writers(make_team, remote=True)
    other = team.clone("other")
    other.turns()
    first = turn(team, edit("1863", "1864"))
    other.write(ONE, "Unsaved thoughts.\n")
    refused(other, Obstructed, ONE, first.id)
    other.git("checkout", ONE)
    undo(other.ws, first.id)
    assert team.git("-C", team.remote, "show", f"main:{ONE}") == CHAPTER.strip()
    with pytest.raises(BadInput, match="undone already"):
        undo(team.ws, first.id)


@pytest.mark.heavy
def test_a_shallow_clone_says_what_it_lacks(make_team):
    team = writers(make_team, remote=True)
    first = turn(team, edit("1863", "1864"))
    shallow = team.clone("shallow", "--depth=1")
    refused(shallow, BadInput, "unshallow", first.id)
    refused(shallow, BadInput, "unshallow", files=[str(shallow.root / ONE)], since="2020-01-01")


def test_a_role_at_work_meanwhile_keeps_its_turn_and_the_undo_stays(make_team):
    team = writers(make_team, {"krytyk": KRYTYK})
    first = turn(team, edit("1863", "1864"))
    running = ja(team, "krytyk", "Read it").turn
    team.write("raporty/1.md", "Fine.\n")
    refused(team, BadInput, "still at work", running.id)
    undo(team.ws, first.id)
    assert verb(team, "done", summary="Read").code == 0
    assert (team.read(ONE), team.git("show", "main:raporty/1.md")) == (CHAPTER, "Fine.")


@pytest.mark.heavy
def test_a_managed_role_at_work_in_the_same_file_does_not_bring_it_back(team):
    first = turn(team, edit("1863", "1864"))
    began, go = team.root.parent / "began", team.root.parent / "go"
    script = f"{edit('gone', 'lost')}; touch {began}; until [ -e {go} ]; do sleep 0.02; done"
    (team.root.parent / "script").write_text(script)
    team.add(role="pisarz")
    with team.dispatcher() as dispatcher:
        dispatcher.tick()
        try:
            until(began.exists)
            undo(team.ws, first.id)
        finally:
            go.touch()
        settle(dispatcher)
    assert team.read(ONE) == CHAPTER.replace("gone", "lost")


@pytest.mark.heavy
def test_a_moment_is_found_behind_the_authors_merge(make_team, monkeypatch):
    team = writers(make_team, remote=True)
    other = team.clone("other")
    turn(team, edit("1863", "1864"))
    other.write("notes.md", "Mine.\n")
    monkeypatch.setenv("GIT_COMMITTER_DATE", (team.clock() + timedelta(hours=1)).isoformat(timespec="seconds"))
    other.commit("Notes")
    monkeypatch.setenv("GIT_COMMITTER_DATE", (team.clock() + timedelta(hours=5)).isoformat(timespec="seconds"))
    pull(other)
    other.write(ONE, CHAPTER)
    other.commit("Back to the first version", push=True)
    team.clock.advance(hours=6)
    undo(team.ws, files=[str(team.root / "out")], since="3h")
    assert "1864" in team.read(ONE)


def test_bad_input_changes_nothing(team, monkeypatch):
    monkeypatch.chdir(team.root)
    first, idle = turn(team, edit("1863", "1864")), turn(team, "true")
    refused(team, BadInput, "no turn `nothing`", "nothing")
    refused(team, BadInput, "Name a turn", "")
    refused(team, BadInput, "changed no file", idle.id)
    refused(team, BadInput, "did not change out/9.md", first.id, [ONE, "out/9.md"])
    refused(team, BadInput, "bookkeeping", first.id, ["STAN.md"])
    refused(team, BadInput, "outside the workspace", first.id, ["../x"])
    refused(team, BadInput, "Name the files", since="1h")
    refused(team, BadInput, "not both", first.id, [ONE], since="1h")
    refused(team, BadInput, "workspace was made after 2020", files=[ONE], since="2020-01-01")
    team.append(ONE, "Unsaved thoughts.\n")
    refused(team, Obstructed, ONE, first.id)
    assert team.read(ONE).endswith("Unsaved thoughts.\n")


@pytest.mark.parametrize("word", ["Wywiałkowicz", "sk-ant-api03-" + "Zq7x" * 12])
def test_a_forbidden_name_or_a_secret_is_not_brought_back(make_team, word):
    team = writers(make_team, files={ONE: f"{CHAPTER}\nIt was {word} there.\n"})
    first = turn(team, edit(word, "somebody"))
    team.append("covey.yaml", "names:\n  forbidden: [Wywiałkowicz]\n")
    team.commit("Forbid a name")
    team.ws.catch_up()
    assert word not in refused(team, Refused, "would bring back", first.id)


def test_files_go_back_to_a_moment(team, monkeypatch):
    monkeypatch.chdir(team.root)
    team.clock.advance(hours=1)
    turn(team, edit("1863", "1864"))
    team.clock.advance(hours=5)
    turn(team, f"{edit('gone', 'lost')}; echo Later. > out/2.md")
    turn(team, f"mv {ONE} out/one.md")
    refused(team, BadInput, "no file out/9.md", files=["out/9.md"], since="3h")
    undone = undo(team.ws, files=["out/one.md"], since="3h").turn
    assert team.read(ONE) == CHAPTER.replace("1863", "1864")
    assert team.git("ls-files", "out").split() == [ONE, "out/2.md"]
    refused(team, BadInput, "as it was", files=[ONE], since="3h")
    undo(team.ws, undone.id)
    undo(team.ws, files=["."], since="3h")
    assert team.git("ls-files", "out").split() == [ONE] and len(team.turns()) == 6


@pytest.mark.heavy
def test_the_terminal_and_the_chat_client(team):
    first = turn(team, edit("1863", "1864"))
    said = team.covey("undo", first.id[:5], "1.md", cwd=team.root / "out").stdout
    undone = team.turns()[-1]
    assert ONE in said and f"covey undo {undone.id}" in said and team.read(ONE) == CHAPTER
    assert ONE in UndoTool(undone.id, (ONE,)).run(team.ws) and "1864" in team.read(ONE)
    assert "is not a moment" in team.covey("undo", "--since", "soon", ONE, code=2).stderr


@pytest.mark.heavy
def test_a_turn_that_the_first_release_took(make_team, releases):
    team = make_team({"pisarz": edit("1863", "1864")}, files={ONE: CHAPTER})
    first_release = releases[0]

    def released(*args):
        return subprocess.run([first_release, *args], cwd=team.root, check=True, capture_output=True, text=True).stdout

    released("ja", "pisarz", "Change the year")
    undone = undo(team.ws, team.turns()[-1].id).turn
    assert team.read(ONE) == CHAPTER and undone.id in released("log")


@pytest.mark.heavy
def test_of_two_turns_that_were_approved_in_one_commit_only_one_is_undone(team):
    first, second = (turn(team, f"echo {name} > out/{name}", approval=True) for name in "ab")
    team.append("SKRZYNKA.md", f"- @{first.task} tak\n- @{second.task} tak\n")
    team.commit("Yes to both")
    team.dispatch()
    assert team.git("show", "--format=", "--name-only", "--", "out").split() == ["out/a", "out/b"]
    undo(team.ws, second.id)
    assert team.git("ls-files", "out").split() == [ONE, "out/a"]
    undo(team.ws, first.id)
    assert team.git("ls-files", "out").split() == [ONE]
