"""A published branch has passed its tests as it is, and has all its files."""

import os
import shutil

import pytest

from covey.engine.pulls import branch, retesting
from covey.errors import CoveyError
from covey.operations import publishing
from covey.protocol.tasks.task import Task
from tests.support.desk import needs, states
from tests.support.pulls import briefs, changes, coder
from tests.support.team import git

pytestmark = pytest.mark.heavy
A_NEEDS_B = "test ! -e src/a -o ! -e src/strict -o -e src/b"


def published(team, github, order="WRITE a one"):
    github.labelled(order)
    team.dispatch()
    return changes(team)[0]


def test_a_merge_of_the_base_is_tested_and_the_description_says_what_was(make_team, github, person, tmp_path):
    team = github.team(make_team, {"coder": coder(tmp_path)}, label="covey", test=A_NEEDS_B)
    change = published(team, github)
    assert "as it is now" not in github.issues[2]["body"]
    person.push("main", "other", "harmless\n")
    team.dispatch()
    head = git(github.bare, "rev-parse", change.branch)
    assert head != change.head and f"as it is now ({head[:12]})" in github.issues[2]["body"]
    person.push(change.branch, "mine", "one\n")
    team.dispatch()
    assert "has not seen the tests pass" in github.issues[2]["body"] and len(team.turns()) == 1


@pytest.mark.parametrize("way_out", ["repair", "publish"])
def test_a_merge_that_fails_the_tests_is_not_pushed(make_team, github, person, tmp_path, way_out):
    team = github.team(make_team, {"coder": coder(tmp_path)}, label="covey", test=A_NEEDS_B)
    change = published(team, github)
    person.push("main", "strict", "yes\n")
    team.dispatch()
    assert git(github.bare, "rev-parse", change.branch) == change.head
    assert A_NEEDS_B in briefs(tmp_path)[1] and states(team) == ["done", "done", "done", "blocked"]
    assert "still fails its tests" in needs(team)
    if way_out == "repair":
        team.covey("answer", blocked(team), "WRITE b two")
        team.dispatch()
    else:
        publishing.publish(team.ws, change.id)
    assert git(github.bare, "show", f"{change.branch}:src/strict") == "yes"
    assert ("has not seen the tests pass" in github.issues[2]["body"]) == (way_out == "publish")


def blocked(team):
    return next(task.id for task in team.records(Task) if task.state == "blocked")


def test_a_stranger_who_closes_their_issue_cancels_nothing(make_team, github, tmp_path):
    team = github.team(make_team, {"coder": coder(tmp_path)}, label="covey")
    github.open("WRITE a one", "mallory")
    github.label(1)
    team.dispatch()
    github.change(1, "closed", "mallory")
    team.dispatch()
    assert (changes(team)[0].state, github.issues[2]["state"]) == ("open", "open")
    assert "closed by mallory" in needs(team)
    idle = team.head()
    team.dispatch()
    assert team.head() == idle


@pytest.mark.parametrize("is_lost", [False, True])
def test_a_branch_is_pushed_only_with_its_lfs_files(make_team, github, person, tools, tmp_path, is_lost):
    os.environ["PATH"] += f":{tools}/git-lfs/bin"
    git(tmp_path, "lfs", "install", "--skip-repo")
    (person.folder / ".gitattributes").write_text("src/big* filter=lfs -text\n")
    person.push("main", "big0", "old\n")
    person.git("lfs", "push", "origin", "main")
    team = github.team(
        make_team, {"coder": coder(tmp_path) | {"review": "nobody"}}, label="covey", test="grep old src/big0"
    )
    change = published(team, github, "WRITE big data")
    if is_lost:
        shutil.rmtree(team.ws.repo.common / "covey-projects/shop/.git/lfs/objects")
        with pytest.raises(CoveyError, match="did not get the LFS files"):
            publishing.publish(team.ws, change.id)
        assert not git(github.bare, "branch", "--list", change.branch)
    else:
        publishing.publish(team.ws, change.id)
        assert "oid sha256:" in git(github.bare, "show", f"{change.branch}:src/big")
        assert {file.read_text() for file in github.bare.glob("lfs/objects/*/*/*")} == {"old\n", "data\n"}


def test_a_branch_that_is_deleted_during_another_changes_tests_is_named(
    make_team, github, person, tmp_path, monkeypatch
):
    team = github.team(make_team, {"coder": coder(tmp_path)}, label="covey", test="true")
    published(team, github)
    published(team, github, "WRITE b two")

    def meanwhile(workspace, change):
        person.git("push", "-q", "origin", f":{changes(team)[1].branch}")
        github.change(4, "closed")
        return retesting.retest(workspace, change)

    monkeypatch.setattr(branch, "retest", meanwhile)
    person.push("main", "other", "harmless\n")
    team.dispatch()
    assert "was deleted" in needs(team)
