"""The folder `1` is a workspace as covey 0.1.0 wrote it. It is never edited: later versions must carry it on."""

import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from covey.operations import author, chains, tasks
from covey.operations.doctor import examine
from covey.operations.doctor.finding import Area
from covey.protocol.tasks.task import Task
from tests.support.team import Team


@pytest.fixture
def team(tmp_path):
    with ExitStack() as opened:
        team = Team(shutil.copytree(Path(__file__).with_name("1"), tmp_path / "work"), opened)
        team.git("init", "-qb", "main", "--template=")
        team.commit("Start")
        yield team


def test_the_team_carries_on_from_every_kind_of_wait(team):
    assert examine(team.root)[Area.FILES] == []
    states = {task.title: task.state for task in team.records(Task) if task.title.startswith("CASE")}
    assert states == dict.fromkeys(("CASE-event", "CASE-question", "CASE-approval"), "blocked") | {
        "CASE-failure": "failed"
    }
    team.dispatch()
    assert team.subjects() == ["Start"]

    author.event(team.ws, "invoice:42", "")
    author.answer(team.ws, "f654x9fz", "1974")
    author.approve(team.ws, "u5s6gq57")
    tasks.retry(team.ws, "p2zhqezw")
    author.resume(team.ws, "")
    team.write("roles/worker.md", "---\nruntime: command\ncommand: echo Done\nwrites: [out/]\n---\n")
    team.dispatch()

    assert [task.state for task in team.records(Task)] == ["done"] * 8
    assert chains.show(team.ws, "y9kw6ewh").state == "finished"
    assert "u5s6gq57" in team.read("out/done.txt")
    assert "1974" in team.covey("recall", "ferry").stdout
