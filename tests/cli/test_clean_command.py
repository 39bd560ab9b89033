"""`covey clean` at a terminal and in a script."""

import json
import os
import pty
import shutil
import subprocess
from pathlib import Path

import pytest

from covey.store.turns.tree_home import trees_home
from tests.support.team import COVEY, git

WORK = "mkdir -p out; echo line >> out/a"


def trees():
    return list(trees_home().rglob("STAN.md"))


def worked(make_team):
    team = make_team({"a": WORK})
    team.add()
    team.dispatch()
    return team


def test_a_script_frees_a_deleted_workspaces_trees_from_any_folder(make_team, tmp_path):
    team = worked(make_team)
    shutil.rmtree(team.root)
    git(tmp_path, "init", "-q")
    looked = json.loads(team.covey("clean", "--dry-run", "--json", cwd=tmp_path).stdout)
    [holding] = [holding for holding in looked["holdings"] if holding["kind"] == "trees"]
    assert (holding["workspace"], holding["goes"]) == (str(team.root), True) and holding["size"] and trees()
    shown = team.covey("clean", cwd=tmp_path).stdout
    assert f"{team.root} (deleted, moved or not mounted)" in shown and "Freed " in shown
    assert not trees() and not (tmp_path / ".git/covey").exists()


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("options", "typed", "frees"), [([], "n\n", False), ([], "\n", True), (["--all"], "\n", False)]
)
def test_a_terminal_is_asked_first(make_team, options, typed, frees):
    team = worked(make_team)
    ours, theirs = pty.openpty()
    os.write(ours, typed.encode())
    subprocess.run([*COVEY, "clean", *options], cwd=team.root, stdin=theirs, stdout=theirs, check=True)
    shown = os.read(ours, 10_000).decode()
    os.close(ours)
    os.close(theirs)
    assert "can be freed" in shown and "Free it?" in shown
    assert bool(trees()) is not frees


@pytest.mark.heavy
def test_a_role_may_not_clean(make_team):
    team = make_team({"a": "covey clean --all"})
    id = team.add()
    team.dispatch()
    assert team.task(id).state == "failed" and "author's command" in team.turns()[0].report


@pytest.mark.heavy
def test_a_workspace_that_cannot_be_read_does_not_stop_the_rest(make_team):
    team = worked(make_team)
    team.append("covey.yaml", "lead: [\n")
    team.commit("A slip")
    assert "covey.yaml" in team.covey("clean", "--all").stderr
    assert not trees()


@pytest.mark.heavy
def test_what_the_first_release_left_is_freed(make_team, releases):
    role = f"mkdir -p build; head -c 2000000 /dev/urandom > build/x; {WORK}"
    team = make_team({"a": {"command": role}}, files={".gitignore": "build/\n"})
    for words in (["task", "add", "Build"], ["dispatch", "--until-idle"]):
        subprocess.run([releases[0], *words], cwd=team.root, check=True, capture_output=True)
    assert team.git("for-each-ref", "refs/covey/kept") and trees()
    assert team.covey("clean", "--all").stdout.count(str(team.root)) == 1
    assert sum(path.stat().st_size for path in (team.root / ".git/objects").rglob("*")) < 1_000_000
    assert not list(Path.home().rglob("covey"))
