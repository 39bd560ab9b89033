"""A request that is under way when covey is killed is paid for, so it counts against the caps."""

import threading

import pytest

from covey.engine.turns import spending
from covey.operations.status import status
from tests.support.model_server import call, using


@pytest.fixture
def team(make_team, server):
    role = {"runtime": "openai", "model": "unlisted", "base_url": server.url, "max_tokens": 20_000}
    team = make_team({"a": role}, config="budgets: {day: 1}")
    team.add()
    return team


@pytest.mark.heavy
def test_a_restart_does_not_repeat_a_request_that_used_up_the_cap(team, server):
    asked, killed = threading.Event(), threading.Event()

    def hang(request):
        asked.set()
        killed.wait(30)
        return call("done", summary="Finished")

    server.play(hang)
    dispatcher = team.start("dispatch")
    assert asked.wait(30)
    dispatcher.kill()
    dispatcher.wait()
    killed.set()
    team.dispatch()
    today = status(team.ws).today
    assert len(server.requests) == 1 and today.estimated and 1 < today.usd < 1.1


def test_the_estimate_counts_only_if_the_runner_dies(team, server):
    seen = []

    def look(request):
        seen.extend(usage.usd for usage in spending.running(team.ws.repo).values())
        return using(call("done", summary="Finished"), more={"cost": 0.25})

    server.play(look)
    team.dispatch()
    assert seen == [0] and status(team.ws).today.cost() == "$0.25"
