"""A triage request that is under way when covey dies is paid for, so it counts against the caps."""

import pytest

from covey.engine.chat.triage import Triager
from covey.operations import chat
from covey.operations.status import status
from covey.protocol.chat import triage
from covey.runtimes.api import one_answer
from tests.support.chat import ANSWERS, decide, kinds, talk, triage_on
from tests.support.model_server import using


def die(*_):
    raise SystemExit


@pytest.mark.parametrize(("cap", "reply", "requests"), [(20, "answer", 1), (0.05, "task", 0)])
def test_a_request_that_is_never_answered_stays_charged(make_team, server, monkeypatch, cap, reply, requests):
    team = make_team({"writer": ANSWERS}, triage_on(server, "unlisted") + f"budgets: {{day: {cap}}}\n")
    server.play(using(decide("answer"), more={"cost": 1}))
    chat.send(team.ws, "writer", "Hello")
    with team.ws.read() as snapshot:
        [step] = triage.due(snapshot)
    with monkeypatch.context() as patched, pytest.raises(SystemExit):
        patched.setattr(one_answer, "ask", die)
        Triager(team.ws, print).take(step)
    chat.reply(team.ws, "writer")
    today = status(team.ws).today
    assert (kinds(team), len(server.requests)) == (["said", reply], requests)
    assert today.estimated and 0.1 < today.usd - requests < 0.2


def test_the_reply_takes_the_place_of_the_estimate(make_team, server):
    team = make_team({"writer": ANSWERS}, triage_on(server, "unlisted"))
    server.play(using(decide("answer"), more={"cost": 0.25}))
    talk(team, "Hello")
    assert status(team.ws).today.cost() == "$0.25"
