"""What a role can ask about the past."""

import json

import pytest

from tests.support.attached import ja, verb
from tests.support.model_server import call

pytestmark = pytest.mark.slow

CHAPTER = (
    "# Jeden\n\nOjciec nie wrócił z lasu.\n\nZima była długa.\n\nPotem przyszła wiosna, i wszyscy wyszli w pole.\n"
)
ROLES = {
    "writer": "perl -pi -e 's/nie //' out/1.md; echo Shorter",
    "mover": "mv out/1.md out/one.md; echo Renamed",
    "reader": {"runtime": "attached"},
}


@pytest.fixture
def team(make_team):
    team = make_team(ROLES, files={"out/1.md": CHAPTER})
    for role in ("writer", "mover"):
        team.add(f"The order for {role}", role=role)
        team.dispatch()
    return team


def begin(team):
    team.add("Look back", role="reader")
    ja(team, "reader")


def test_a_role_lists_compares_and_reads_a_file_through_its_rename(team):
    shorter, renamed = (turn.id for turn in team.turns())
    begin(team)
    rows = verb(team, "history", path="out/one.md").text.splitlines()
    assert rows[0].startswith(renamed) and rows[0].endswith("mover (renamed from out/1.md): Renamed")
    assert rows[1].startswith(shorter) and rows[1].endswith("writer (out/1.md: +0 -1 words): Shorter")
    assert " autor " in rows[2] and "The order" not in "".join(rows)
    assert verb(team, "history", path="out/one.md", last=1).text == f"{rows[0]}\n[older ones: line 2]"
    old = verb(team, "history", path="out/one.md", before=shorter, line=3, last=3)
    assert old.text == "3: Ojciec nie wrócił z lasu."
    assert "3: # Jeden ¶ Ojciec [-nie-] wrócił" in verb(team, "diff", path="out/one.md", turn=shorter[:5]).text
    assert verb(team, "diff", since=shorter).text == "=== out/one.md (renamed from out/1.md)"
    assert "[-nie-]" in verb(team, "diff", since=rows[2].split()[0]).text
    assert verb(team, "diff", since=renamed).text == "No changes."


def test_bad_input_is_explained(team):
    turn = team.turns()[0]
    team.write("loose.md", "Not committed\n")
    begin(team)
    first = team.git("rev-list", "--max-parents=0", "main")
    elsewhere = team.git("commit-tree", "-m", "Work that did not land", "-p", "main", "main~3^{tree}")
    for name, arguments, said in (
        ("diff", {"turn": "z9z9"}, "There is no turn `z9z9`"),
        ("diff", {"turn": elsewhere}, "There is no turn"),
        ("diff", {"since": "--all"}, "There is no turn"),
        ("diff", {"turn": turn.id, "since": turn.id}, "not both"),
        ("diff", {"turn": turn.id, "part": 2}, "has 1 part"),
        ("diff", {"turn": turn.id, "path": "Czat"}, "bookkeeping"),
        ("history", {"path": f"out/../{turn.path}", "before": turn.id}, "bookkeeping"),
        ("history", {"path": "../x"}, "outside the work tree"),
        ("history", {"path": "loose.md"}, "has no history"),
        ("history", {"path": "."}, "Name a file"),
        ("history", {"path": "out", "before": turn.id}, "is a folder"),
        ("history", {"path": "out/one.md", "before": first}, "did not exist"),
        ("history", {"path": "out/one.md", "line": 0}, "counts from 1"),
    ):
        reply = verb(team, name, **arguments)
        assert reply.code == 2 and said in reply.text, arguments


def test_history_does_not_bring_back_what_the_author_took_out(make_team):
    files = {"a.md": "Był tam Jan Kowalski wtedy.\n", "notes.md": "Prywatne\n", "names.txt": "Jan Kowalski\n"}
    team = make_team({"reader": ROLES["reader"]}, config="names: {forbidden_file: names.txt}\n", files=files)
    team.write("a.md", "Był tam Jan K. wtedy.\n")
    team.write(".gitignore", "notes.md\n")
    team.git("rm", "-q", "--cached", "notes.md")
    team.commit("Clean up")
    cleaned = team.head()
    begin(team)
    shown = verb(team, "diff", turn=cleaned).text + verb(team, "history", path="a.md", before=cleaned).text
    assert shown.count("[name]") == 2 and "Kowalski" not in shown and "Prywatne" not in shown
    assert "has no history" in verb(team, "history", path="notes.md", before=cleaned).text


def test_a_long_diff_or_version_can_be_read_to_its_end(make_team):
    words = [f"słowo{number}" for number in range(4000)]
    team = make_team({"reader": ROLES["reader"]}, files={"a.md": "\n".join(words), "z.md": "Koniec\n"})
    start = team.head()
    team.write("a.md", "Nic\n")
    team.write("z.md", "Kres\n")
    team.commit("Cut")
    cut = team.head()
    begin(team)
    first = verb(team, "diff", since=start).text
    assert first.endswith("[part 1 of 4; ask for the next `part`, or a `path`: a.md, z.md]")
    parts = [first, *(verb(team, "diff", since=start, part=part).text for part in (2, 3, 4))]
    assert max(map(len, parts)) < 12_200 and "{+Kres+}" in parts[-1]
    assert set(words) <= {word.strip("[-]") for part in parts for word in part.split()}
    *_, last, note = verb(team, "history", path="a.md", before=cut).text.splitlines()
    assert note == f"[cut: it had 4,000 lines; go on with line {int(last.partition(':')[0]) + 1}]"


def test_an_attached_role_sees_its_own_work_so_far(make_team):
    team = make_team({"reader": {"runtime": "attached", "tag": "R"}}, files={"out/1.md": CHAPTER})
    begin(team)
    assert verb(team, "diff").text == "No changes."
    team.write("out/1.md", CHAPTER.replace("nie ", ""))
    team.commit("[R] A step")
    team.write("out/2.md", "Dwa\n")
    shown = verb(team, "diff").text
    assert "[-nie-]" in shown and "+Dwa" in shown and "Dwa" not in verb(team, "diff", path="out/1.md").text


def test_a_command_role_asks_with_commands_from_any_folder(make_team, tmp_path):
    told = tmp_path / "told"
    script = f"cd out; perl -pi -e 's/nie //' 1.md; covey diff 1.md > {told}; covey history 1.md >> {told}"
    team = make_team({"writer": script}, files={"out/1.md": CHAPTER})
    team.add()
    team.dispatch()
    assert "[-nie-]" in told.read_text() and "autor (new, +18 -0 words): Start" in told.read_text()
    assert "nie " not in team.read("out/1.md")


def test_a_model_asks_with_tools(make_team, server, model):
    team = make_team({"writer": model}, files={"out/1.md": CHAPTER})
    server.play(
        call("write_file", path="out/1.md", content=CHAPTER.replace("nie ", "")),
        call("diff"),
        call("history", path="out/1.md"),
        call("done", summary="Shorter"),
    )
    team.add()
    team.dispatch()
    sent = json.dumps(server.requests[-1].body)
    assert "[-nie-]" in sent and "autor (new, +18 -0 words): Start" in sent


def test_a_folder_that_became_a_link_can_be_compared(make_team):
    team = make_team({"reader": ROLES["reader"]}, files={"old/1.md": CHAPTER})
    team.git("mv", "old", "new")
    (team.root / "old").symlink_to("new")
    team.commit("Move")
    moved = team.head()
    begin(team)
    assert "=== new/1.md (renamed from old/1.md)" in verb(team, "diff", turn=moved).text
