"""Caps hold for unlisted models, across lanes, processes and machines, and over midnight."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from covey.engine.dispatch import taking_back
from covey.operations import author
from covey.operations.status import status
from covey.protocol.team import reservations
from covey.protocol.team.usage import Usage
from covey.protocol.turns import claiming
from tests.support.model_server import call, say, using
from tests.support.team import Clock, Team

pytestmark = pytest.mark.slow

DONE = call("done", summary="Finished")


def costing(usd, answer=None):
    return using(answer or call("inbox"), more={"cost": usd})


@pytest.fixture
def model(server):
    return {"runtime": "openai", "model": "unlisted", "base_url": server.url}


def spent(team):
    return sum((turn.usage for turn in team.turns() if turn.usage), Usage())


def claim(team, role):
    """A turn of another machine, which then says nothing."""

    def change(draft):
        return claiming.claim(draft, claiming.first(draft, lambda pick: pick.role.name == role), "elsewhere-1")

    return team.ws.transact(change)


def test_a_model_with_no_listed_price_stops_at_the_caps(make_team, model, server):
    team = make_team({"a": model})
    for _ in range(6):
        team.add()
    server.play(using(call("inbox"), input=184_000, output=0, cache_read=0, cache_write=0))
    team.dispatch()
    assert len(server.requests) == 11 and status(team.ws).today.cost() == "$20.24 estimated"
    assert any("`price:`" in str(need) for need in status(team.ws).needs)


@pytest.mark.parametrize(
    "layout",
    ["one dispatcher", *(pytest.param(each, marks=pytest.mark.heavy) for each in ("two dispatchers", "two machines"))],
)
def test_lanes_pass_the_days_cap_by_one_request_each_at_most(make_team, model, server, layout):
    roles = {name: model | {"lane": name} for name in "abcd"}
    team = make_team(roles, config="parallel: 4\nbudgets: {day: 5}", remote=layout == "two machines")
    for name in roles:
        team.add(role=name)
    all_running = threading.Barrier(4, timeout=30)

    def first_step(request):
        all_running.wait()
        return costing(0.25)

    server.play(*[first_step] * 4, costing(0.25))
    if layout == "one dispatcher":
        team.dispatch()
    else:
        other = team.clone("other") if layout == "two machines" else Team(team.root, team._opened)
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda each, names: each.dispatch(roles=frozenset(names)), (team, other), ("ab", "cd")))
        team.dispatch()
    assert 5 <= spent(team).usd == len(server.requests) * 0.25 < 5 + 4 * 0.25
    assert len(team.turns()) < 20


def test_a_run_that_outgrows_its_share_reserves_more_and_goes_on(make_team, model, server):
    team = make_team({"a": model}, config="budgets: {day: 4}", remote=True)
    id = team.add()
    server.play(costing(1.5), costing(1.5), costing(0.1, DONE))
    team.dispatch()
    (turn,) = team.turns()
    assert (team.task(id).state, turn.usage.cost()) == ("done", "$3.10")


@pytest.mark.heavy
def test_a_share_that_is_not_used_is_free_again(make_team, model, server):
    team = make_team({"a": model}, config="budgets: {day: 1}", remote=True)
    ids = [team.add() for _ in range(6)]
    server.play(costing(0.01, DONE))
    team.dispatch()
    assert {team.task(id).state for id in ids} == {"done"} and spent(team).cost() == "$0.06"


def test_another_machines_share_is_left_to_it_and_counts_if_it_vanishes(make_team, model, server):
    team = make_team({"a": model, "b": model | {"lane": "b"}}, config="budgets: {day: 4}", remote=True)
    team.add(), team.add(role="b")
    silent = claim(team, "b")
    server.play(costing(1))
    team.dispatch()
    assert (silent.reserved.usd, len(server.requests)) == (1, 3)
    with team.ws.look() as snapshot:
        assert claiming.availability(snapshot, snapshot.team.role("a")).text == reservations.ALL_RESERVED
    taking_back.overdue(team.ws, silent)
    team.dispatch()
    assert (len(server.requests), status(team.ws).today.cost()) == (3, "$4.00 estimated")


def test_a_runner_that_dies_here_is_charged_only_what_it_recorded(make_team, model):
    team = make_team({"a": model}, remote=True)
    team.add()
    taking_back.after_death(team.ws, claim(team, "a"))
    assert spent(team).usd == 0


def test_a_turn_that_runs_over_midnight_counts_for_the_new_day(make_team, model, server):
    team = make_team({"a": model}, config="budgets: {day: 2}")
    team.clock = Clock(datetime(2030, 1, 1, 23, 59, tzinfo=UTC))
    team.add()
    second = team.add()

    def after_midnight(request):
        team.clock.advance(minutes=2)
        return costing(2, DONE)

    server.play(after_midnight)
    team.dispatch()
    assert len(server.requests) == 1 and team.task(second).state == "open"


def test_triage_counts_against_the_cap_of_a_dispatch(make_team, model, server):
    config = f"triage: {{model: unlisted, base_url: '{server.url}'}}\nbudgets: {{dispatch: 1}}"
    team = make_team({"a": model}, config=config)
    server.play(costing(1, say('{"action": "task"}')))
    author.say(team.ws, "Write one")
    author.say(team.ws, "Write two")
    team.dispatch()
    assert len(server.requests) == 1 and not team.turns()


@pytest.mark.heavy
def test_doctor_names_every_model_that_counts_at_the_assumed_price(make_team, model):
    roles = {"a": model, "b": model | {"price": 0, "fallback": model}, "c": model | {"model": "gpt-6.2-sol"}}
    team = make_team(roles, config=f"triage: {{model: unlisted, base_url: '{model['base_url']}'}}")
    shown = " ".join(team.covey("doctor", code=None).stdout.split())
    assert shown.count("no price is known") == 3
    assert all(f"{where}: no price" in shown for where in ("roles/a.md", "roles/b.md: fallback", "triage"))
