"""Work that roles pass to each other has a bound. Then the author is asked, and an answer lets it go on."""

import pytest

from covey.operations import author, tasks
from covey.operations.status import status
from covey.protocol.tasks.task import Task
from tests.support.model_server import ModelServer, call, together

BOUND = "budgets: {handovers: 2}"
CHANGE = "mkdir -p out; echo $COVEY_TURN > out/last"


def by_next(own, other):
    return {"command": f"{CHANGE}; covey done Changed --next {other}"}


def by_next_across_lanes(own, other):
    return by_next(own, other) | {"lane": own}


def by_naming_itself(own, other):
    return by_next(own, own)


def by_the_line(own, other):
    edit = f"sed 's/^Klawiatura: .*/Klawiatura: {other}/' STAN.md > out/new; mv out/new STAN.md"
    return {"command": f"{CHANGE}; {edit}", "writes": ["out/**", "STAN.md"]}


def by_entry(own, other):
    return {"command": f"covey say '@{other} Your go'"}


OTHER_ROUTES = (by_next_across_lanes, by_naming_itself, by_entry)


def questions(team):
    return [need for need in status(team.ws).needs if need.kind == "question"]


@pytest.mark.heavy
@pytest.mark.parametrize(
    "route", [by_next, by_the_line, *(pytest.param(each, marks=pytest.mark.heavy) for each in OTHER_ROUTES)]
)
def test_command_roles_stop_at_the_bound_and_go_on_after_an_answer(make_team, route):
    team = make_team({"a": route("a", "b"), "b": route("b", "a")}, config=BOUND)
    team.add()
    team.dispatch()
    (asked,) = questions(team)
    assert [turn.state for turn in team.turns()] == ["done"] * 3 and "budgets.handovers" in asked.text
    author.answer(team.ws, asked.task, "Go on")
    team.dispatch()
    (again,) = questions(team)
    assert len(team.turns()) == 6 and again.task != asked.task


def test_delegation_that_branches_counts_as_a_whole(make_team):
    split = [call("delegate", role="a", title=title) for title in ("Left", "Right")]
    with ModelServer(together(*split, call("done", summary="Split"))) as server:
        team = make_team({"a": {"runtime": "openai", "model": "gpt-6.2-sol", "base_url": server.url}}, config=BOUND)
        team.add()
        team.dispatch()
    assert len(team.turns()) == 3 and len(questions(team)) == 4


def test_each_task_of_the_author_has_a_bound_of_its_own(make_team):
    team = make_team({"a": by_next("a", "b"), "b": "true"}, config="budgets: {handovers: 1}")
    team.add(), team.add()
    team.dispatch()
    assert [task.state for task in team.records(Task)] == ["done"] * 4


def test_the_author_can_hand_over_the_keyboard_instead_of_answering(make_team):
    team = make_team({"a": by_next("a", "b"), "b": "true"}, config="budgets: {handovers: 0}")
    team.add()
    team.dispatch()
    tasks.cancel(team.ws, questions(team)[0].task)
    author.say(team.ws, "@b ja")
    team.dispatch()
    assert [turn.role for turn in team.turns()] == ["a", "b"] and not questions(team)
