"""An author who finds many things stopped sees each kind of them, and a remedy does no more than it says."""

import pytest

from covey.operations import author
from tests.support.remedies import follow, run, stall, task_file


@pytest.mark.parametrize("command", ["status", "report"])
def test_many_questions_do_not_hide_a_failure_or_a_pause(make_team, command):
    files = task_file("lost", state="failed")
    for number in range(15):
        files |= task_file(f"q{number}", state="blocked", wait="autor")
    team = make_team({"a": "true"}, files=files)
    author.pause(team.ws, "a")
    _, said = run(team, command)
    assert "covey task retry lost" in said and "a is paused" in said
    assert said.count("covey answer") == 10 and "5 more" in said


def test_the_remedy_for_one_paused_role_leaves_another_paused(make_team):
    team = make_team({"a": "true", "b": "true"}, files=task_file("t1", role="a") | task_file("t2", role="b"))
    author.pause(team.ws, "a")
    author.pause(team.ws, "b")
    follow(team, stall(team, "t1").remedy)
    assert [stall(team, id).cause for id in ("t1", "t2")] == ["no_dispatcher", "paused"]


@pytest.mark.parametrize(
    "files",
    [
        task_file("t1", role="a", state="failed"),
        task_file("t1", role="a", state="blocked", wait="autor"),
        task_file("t1") | {"STAN.md": "Klawiatura: autor\n"},
    ],
    ids=["failed", "question", "keyboard"],
)
def test_doctor_names_what_waits_for_the_author(make_team, files):
    team = make_team({"a": "true"}, files=files)
    code, said = run(team, "doctor")
    assert code == 0 and stall(team, "t1").text in said
