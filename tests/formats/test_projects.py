"""The folder `project` is a workspace in the middle of a change, and its project. It is never edited."""

import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from covey.operations import changes, stalls
from tests.support.projects import commits
from tests.support.team import Team, git

FIXTURE = Path(__file__).with_name("project")


@pytest.fixture
def team(tmp_path):
    git(tmp_path, "clone", "-q", "--branch=main", FIXTURE / "shop.bundle", "shop")
    with ExitStack() as opened:
        team = Team(shutil.copytree(FIXTURE / "work", tmp_path / "work"), opened)
        team.git("init", "-qb", "main", "--template=")
        yield team


def test_a_change_goes_on_from_its_record_and_its_bundle(team):
    team.commit("Start")
    team.dispatch()
    (change,) = changes.listed(team.ws)
    assert commits(team, change.id) == ["Count to two", "Count to three"]


@pytest.mark.heavy
def test_a_damaged_bundle_is_named_and_runs_no_role(team):
    (bundle,) = team.root.rglob("*.bundle")
    bundle.write_bytes(bundle.read_bytes()[:-30])
    team.commit("Start")
    team.dispatch()
    turn = team.turns()[-1]
    assert turn.state == "failed" and "git bundle failed" in stalls.of_task(team.ws, turn.task)[1].text
