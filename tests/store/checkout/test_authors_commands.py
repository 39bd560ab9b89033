"""git's everyday commands undo none of covey's commits, and covey names what they did."""

import shutil
import subprocess
import threading

import pytest

from covey.engine.workspace import Workspace
from covey.errors import BadInput, Busy, RemoteRefused
from covey.operations import status
from covey.store.checkout import switching
from tests.support.store import WORK, Gate, put, titles
from tests.support.team import IDENTITY, Team, git, until


def start_slowly(team, gate, *command):
    """The author's command stands still while it writes the file `slow`."""
    team.write(".git/info/attributes", "slow filter=slow\n")
    slowly = ("-c", f"filter.slow.smudge={gate.wait}; cat")
    child = subprocess.Popen(["git", *IDENTITY, *slowly, *command], cwd=team.root)
    until(gate.arrivals)
    return child


@pytest.fixture
def elsewhere(make_team):
    team = make_team({}, files={"slow": "text\n"})
    team.git("switch", "-qc", "other")
    team.write("slow", "other\n")
    team.commit("Other")
    return team


def assert_stands(team):
    team.git("commit", "--allow-empty", "-m", "Mine")
    assert team.git("show", "main:chapter") == "prose" and team.git("status", "--porcelain") == ""


@pytest.mark.parametrize("command", [("switch", "main"), ("checkout", "-")])
def test_a_commit_waits_for_a_switch_to_the_branch(elsewhere, tmp_path, command, monkeypatch):
    team, gate = elsewhere, Gate(tmp_path)
    monkeypatch.setattr(switching, "outwait", lambda *_: None)
    with start_slowly(team, gate, *command):
        try:
            with pytest.raises(Busy, match=f"Your `git {command[0]}` is running"):
                put(team, {"chapter": "prose\n"})
        finally:
            gate.open()
    put(team, {"chapter": "prose\n"})
    assert_stands(team)


def test_a_commit_waits_for_a_switch_that_covey_cannot_see(elsewhere):
    elsewhere.write(".git/index.lock", "")
    with pytest.raises(Busy, match=r"index\.lock"):
        put(elsewhere, {"chapter": "prose\n"})
    elsewhere.write(".git/index.lock", "DIRC, as while the editor of `git commit -a` is open")
    put(elsewhere, {"chapter": "prose\n"})


def test_a_switch_that_begins_as_the_branch_moves_gets_the_new_files(elsewhere, tmp_path, monkeypatch):
    team, gate, switches = elsewhere, Gate(tmp_path), []

    def begin(repo):
        switches.append(start_slowly(team, gate, "switch", "main"))
        threading.Thread(target=lambda: until(lambda: "[T] chapter" in team.subjects()) and gate.open()).start()

    monkeypatch.setattr(switching, "refuse_unseen", begin)
    put(team, {"chapter": "prose\n"})
    assert switches[0].wait() == 0
    assert_stands(team)


@pytest.mark.parametrize("command", [("reset", "--hard"), ("stash",)])
def test_a_reset_or_stash_that_has_written_its_files_does_not_set_the_branch_back(
    make_team, tmp_path, command, monkeypatch
):
    team, gate = make_team({}, files={"slow": "text\n"}), Gate(tmp_path)
    team.write("slow", "edited\n")
    team.write("../hooks/post-index-change", f'#!/bin/sh\n[ "$1" = 0 ] && exit\n{gate.wait}\n')
    monkeypatch.setattr(switching, "outwait", lambda *_: None)
    with subprocess.Popen(["git", *IDENTITY, "-c", "core.hooksPath=../hooks", *command], cwd=team.root):
        try:
            until(gate.arrivals)
            with pytest.raises(Busy, match="is running"):
                put(team, {"chapter": "prose\n"})
        finally:
            gate.open()
    put(team, {"chapter": "prose\n"})
    assert_stands(team)


EVERYDAY = {
    "switch": "switch -c other",
    "detach": "checkout --detach",
    "stash": "stash -u; stash pop",
    "reset": "reset --hard; clean -fdx",
    "rebase": "switch -c other HEAD~; commit --allow-empty -m Mine; rebase main; switch main",
    "pull": "pull --rebase --autostash",
    "worktree": "switch -c other; worktree add ../linked main",
    "shallow": "fetch --depth 1; gc --prune=now",
    "rename": "branch -m main trunk; branch -m trunk main",
}


@pytest.mark.heavy
@pytest.mark.parametrize("moment", ["work", "checks"])
@pytest.mark.parametrize("remote", [False, True])
@pytest.mark.parametrize("commands", EVERYDAY)
def test_a_turn_lands_once(make_team, tmp_path, commands, remote, moment):
    gate = Gate(tmp_path)
    role = {"command": f"{WORK}; {gate.wait}" if moment == "work" else WORK, "sandbox": False}
    files = {"scripts/checks/slow": f"#!/bin/sh\n{gate.wait}\n"} if moment == "checks" else {}
    team = make_team({"a": role}, files=files, remote=remote)
    if not remote:
        git(team.root.parent, "clone", "-q", "--bare", team.root, team.remote)
        team.git("remote", "add", "origin", team.remote)
        team.git("push", "-qu", "origin", "main")
    id = team.add()
    with team.dispatcher() as dispatcher:
        dispatcher.tick()
        until(gate.arrivals)
        team.write("draft", "The author's.\n")
        try:
            for command in EVERYDAY[commands].split("; "):
                team.git(*command.split())
        finally:
            gate.open()
        until(lambda: not dispatcher.pool.active)
    assert [turn.state for turn in team.turns()] == ["done"] and team.git("show", "main:out/done.md") == id
    assert git(team.ws.store.checkout.repo().root if commands == "worktree" else team.root, "diff", "HEAD") == ""
    team.git("fsck", "--no-dangling")


@pytest.mark.parametrize("seen_first", [False, True])
def test_a_fetch_with_a_depth_is_no_force_push(make_team, seen_first):
    team = make_team({"a": WORK}, remote=True)
    team.ws.refresh()
    other = team.clone("other")
    for title in "ABC":
        other.add(title)
    if seen_first:
        team.ws.store.remote.fetch()
    team.git("fetch", "-q", "--depth", "1")
    assert titles(team) == ["A", "B", "C"] and team.head() == other.head()


def test_a_force_push_is_noticed_in_a_shallow_clone(make_team):
    team = make_team({"a": WORK}, remote=True)
    team.add("Lost")
    shallow = team.clone("shallow", "--depth", "1")
    shallow.ws.refresh()
    team.git("commit", "--amend", "-m", "Rewritten")
    team.git("push", "-f")
    with pytest.raises(RemoteRefused, match="force-pushed"):
        shallow.ws.refresh()


@pytest.mark.parametrize("remedy", ["rename back", "set the branch"])
def test_a_renamed_branch_is_named_and_both_remedies_work(make_team, remedy):
    team = make_team({"a": WORK})
    team.add("Before")
    team.git("branch", "-m", "trunk")
    with pytest.raises(BadInput, match="branch main was renamed to trunk") as problem:
        team.add()
    if remedy == "rename back":
        team.git(*problem.value.hint.split("`")[1].split()[1:])
    else:
        team.write("covey.yaml", team.read("covey.yaml").replace("branch: main", problem.value.hint.split("`")[3]))
        team.commit("Rename")
    assert titles(Team(team.root, team._opened)) == ["Before"]


def test_with_a_remote_a_renamed_branch_is_named_in_the_status(make_team):
    team = make_team({"a": WORK}, remote=True)
    team.git("branch", "-m", "trunk")
    team.add()
    assert "main was renamed to trunk" in " ".join(map(str, status.status(team.ws).needs))


def test_a_result_waits_while_the_branch_is_renamed(make_team, tmp_path):
    gate = Gate(tmp_path)
    team = make_team({"a": f"{gate.wait}; {WORK}"})
    id = team.add()
    with team.dispatcher() as dispatcher:
        dispatcher.tick()
        until(gate.arrivals)
        team.git("branch", "-m", "trunk")
        gate.open()
        until(lambda: "renamed to trunk" in " ".join(team.said) or not dispatcher.pool.active)
        team.git("branch", "-m", "main")
        until(lambda: not dispatcher.pool.active)
    team.dispatch()
    assert team.read("out/done.md") == f"{id}\n" and len(gate.arrivals()) == 1


def test_a_branch_without_the_settings_points_to_the_teams(make_team):
    team = make_team({})
    team.write("covey.yaml", "format: 1\nbranch: book\n")
    team.commit("Rename")
    team.git("branch", "-m", "book")
    team.git("switch", "-q", "--orphan", "site")
    with pytest.raises(
        BadInput, match=r"site has no covey.yaml; the team is on the branch book. Run `git switch book`"
    ):
        Workspace(team.root)


def test_a_moved_clone_keeps_its_id_and_a_copy_gets_another(make_team):
    team = make_team({})
    id, moved, copy = team.ws.clone, team.root.with_name("moved"), team.root.with_name("copy")
    shutil.copytree(team.root, copy)
    assert Workspace(copy).clone != id
    team.root.rename(moved)
    assert Workspace(moved).clone == id


@pytest.mark.heavy
def test_a_turn_that_was_killed_before_a_move_is_reopened_with_its_work(make_team, tmp_path):
    gate = Gate(tmp_path)
    team = make_team({"a": f"{WORK}; {gate.wait}"})
    id, dispatcher = team.add(), team.start("dispatch")
    until(gate.arrivals)
    dispatcher.kill()
    dispatcher.wait()
    moved = Team(team.root.rename(team.root.with_name("moved")), team._opened)
    gate.open()
    moved.dispatch()
    lost, done = moved.turns()
    assert (lost.state, done.state) == ("lost", "done") and moved.git("show", f"{lost.kept}:out/done.md") == id
