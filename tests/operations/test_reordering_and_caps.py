"""Reordering, dismissing and caps, at the command line."""

import random

import pytest

from covey.operations import caps, tasks
from tests.support.remedies import run, task_file


@pytest.mark.heavy
def test_any_moves_give_the_order_that_was_asked_for_and_the_tasks_run_in_it(make_team):
    files = {}
    for number in range(4):  # files that are written by hand all start at one position
        files |= task_file(f"hand{number}", role="a")
    team = make_team({"a": "true", "b": "true"}, files=files)
    for number in range(4):
        team.add(role="ab"[number % 2], priority=4 + number % 3)
    wanted = [row.id for row in tasks.listed(team.ws)]
    chance = random.Random(1)
    moves = [(*chance.sample(wanted, 2), chance.random() < 0.5) for _ in range(20)]
    moves += [("hand0", "hand3", False), ("hand1", "hand3", False)] * 15  # halves one gap until none is left
    for id, other, behind in moves:
        tasks.reorder(team.ws, id, other, behind=behind)
        wanted.remove(id)
        wanted.insert(wanted.index(other) + behind, id)
        assert [row.id for row in tasks.listed(team.ws)] == wanted
    team.dispatch()
    assert [turn.task for turn in team.turns()] == wanted and "format: 2" in team.read("covey.yaml")


def test_the_commands(make_team):
    team = make_team({"a": "true"}, files=task_file("old", role="a", state="failed"))
    one, two = team.add("One"), team.add("Two")
    assert run(team, "task", "reorder", two, "--before", one) == (0, "“Two” now comes before “One”.\n")
    for words in ([two], [two, "--before", two], [two, "--behind", "old"]):
        assert run(team, "task", "reorder", *words)[0] == 2
    assert run(team, "task", "edit", one, "--approval")[0] == 0 and team.task(one).approval
    assert run(team, "dismiss", one)[0] == 2
    assert run(team, "dismiss", "old")[0] == 0 and team.task("old").state == "cancelled"
    assert run(team, "cap", "day", "30") == (0, "Daily cap of the team: $30, 100 turns.\n")
    for words in (["week", "3"], ["day", "lots"], ["day", ""], ["dispatch", "3", "--role", "a"]):
        assert run(team, "cap", *words)[0] == 2


@pytest.mark.parametrize("budgets", ["budgets: {day: 5, run: 2}\n", "budgets:\n  day:\n    usd: 5\n  run: $2\n"])
def test_a_cap_keeps_its_other_limits_and_the_other_caps(make_team, budgets):
    team = make_team({"a": "true"}, budgets)
    caps.set_(team.ws, "day", "7 turns")
    with team.ws.read() as snapshot:
        day, run_ = (each.cap for each in caps.in_force(snapshot))
    assert (day.usd, day.turns, run_.usd) == (5, 7, 2)
