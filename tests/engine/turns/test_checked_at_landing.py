"""Work lands only beside files that it was checked with, and only so much of it as the checks can hold."""

import json

import pytest

from covey.checks import dependencies
from covey.errors import Obstructed
from covey.operations import author, save
from covey.protocol.alerts.stall import StallCause
from covey.protocol.alerts.stalls import Stalls

WORDS = {"scripts/checks/words": '#!/bin/sh\n! grep -Hf banned "$@"\n', "banned": "nothing\n"}
PROPOSER = {"command": "mkdir -p out; echo $COVEY_TASK > out/$COVEY_TASK", "approval": True}
AS_AUTHOR = 'git -C "$COVEY_WORKSPACE" -c user.name=A -c user.email=a@example.org'


def proposed(team):
    id = team.add()
    team.dispatch()
    assert team.task(id).wait == "approval"
    return id


def ban(team, word):
    team.write("banned", f"{word}\n")
    team.commit("Ban a word")


def cause(team, id):
    task = team.task(id)
    with team.ws.read() as snapshot:
        return Stalls(snapshot).why(task).cause


def test_approved_work_that_fails_beside_later_changes_goes_back(make_team):
    team = make_team({"a": PROPOSER}, files=WORDS)
    id = proposed(team)
    ban(team, id)
    assert "goes back to a" in team.covey("approve", id).stderr
    task = team.task(id)
    assert (task.state, task.approval, team.git("ls-files", "out")) == ("open", True, "")
    assert f"words: out/{id}:{id}" in task.log


def test_approved_work_that_still_passes_lands_and_leaves_no_shelf(make_team):
    team = make_team({"a": PROPOSER}, files=WORDS)
    id = proposed(team)
    ban(team, "something else")
    assert author.answer(team.ws, id, "yes").state == "done"
    assert team.read(f"out/{id}") == f"{id}\n" and not team.git("ls-files", "Czat/.covey/shelf")


def test_two_approvals_through_the_inbox_are_checked_against_each_other(make_team):
    team = make_team({"a": PROPOSER}, files={"scripts/checks/one": "#!/bin/sh\n[ $(ls out | wc -l) = 1 ]\n"})
    first, second = proposed(team), proposed(team)
    team.append("SKRZYNKA.md", f"- {first}: yes\n- {second}: yes\n")
    team.ws.catch_up(thorough=True)
    assert (team.task(first).state, cause(team, second)) == ("done", StallCause.RECHECK)
    team.dispatch()
    assert team.git("ls-files", "out") == f"out/{first}" and "the checks fail" in team.task(second).log


@pytest.mark.parametrize(("then", "state"), [("", "done"), ("no, shorter", "blocked")])
def test_a_dispatcher_lands_an_approval_from_the_inbox_unless_it_was_taken_back(make_team, then, state):
    team = make_team({"a": PROPOSER}, files=WORDS)
    id = proposed(team)
    ban(team, "something else")
    for words in filter(None, ["yes", then]):
        author.say(team.ws, f"{id}: {words}")
    team.dispatch()
    assert (team.task(id).state, bool(team.git("ls-files", "out"))) == (state, state == "done")


def test_approved_work_that_the_authors_file_obstructs_asks_again(make_team):
    team = make_team({"a": PROPOSER}, files=WORDS)
    id = proposed(team)
    ban(team, "something else")
    team.write(f"out/{id}", "Mine\n")
    with pytest.raises(Obstructed):
        author.approve(team.ws, id)
    assert (cause(team, id), team.read(f"out/{id}")) == (StallCause.APPROVAL, "Mine\n")


def test_work_never_lands_unchecked_however_often_the_branch_moves(make_team):
    move = f'echo >> "$COVEY_WORKSPACE/moves"; {AS_AUTHOR} commit -qm Move moves'
    check = f'#!/bin/sh\nif [ $(wc -l < moves) -lt 7 ]; then {move}; else ! grep -H first "$@"; fi\n'
    role = "mkdir -p out; if grep -q Attention; then echo second; else echo first; fi > out/a"
    team = make_team({"a": role}, files={"scripts/checks/late": check, "moves": ""})
    team.add()
    team.dispatch()
    assert team.read("out/a") == "second\n" and any("keeps moving" in line for line in team.said)


def test_files_that_are_too_large_together_are_refused_and_a_move_is_not(make_team):
    files = {f"out/old/{number}": str(number) * 900 for number in range(5)}
    roles = {"a": "for n in 1 2 3; do truncate -s 90$n out/$n; done", "b": "mv out/old out/new"}
    team = make_team(roles, "max_file_size: 1 KB", files=files)
    adding, moving = team.add(role="a"), team.add(role="b")
    team.dispatch()
    assert (team.task(adding).state, team.task(moving).state) == ("failed", "done")
    assert "more than 2000 bytes together" in team.turns()[0].report and "is out/3." in team.turns()[0].report
    for number in range(3):
        team.write(f"out/{number}", "x" * 900)
    assert [finding.check for finding in save.check(team.ws, role="a").findings] == ["size"]


def test_a_workspace_package_that_the_role_adds_can_be_imported(tmp_path):
    tree = tmp_path / "tree"
    packages = {".": {"workspaces": ["lib/*", "!lib/off"]}, "lib/new": {"name": "@s/new"}, "lib/off": {"name": "off"}}
    for folder, manifest in (packages | {"lib/odd": {"name": "../odd"}}).items():
        (tree / folder).mkdir(parents=True)
        (tree / folder / "package.json").write_text(json.dumps(manifest))
    dependencies.lend_node(tree, tmp_path / "checkout")
    assert (tree / "node_modules/@s/new").resolve() == tree / "lib/new"
    assert [path.name for path in (tree / "node_modules").iterdir()] == ["@s"] and not (tree / "odd").exists()
