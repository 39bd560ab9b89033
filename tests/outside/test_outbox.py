import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from covey.engine.dispatch import services
from covey.engine.tickets import sending
from covey.errors import NotYourTurn
from covey.operations import author, ja, tasks, tickets
from covey.protocol.tasks.task import Task
from covey.protocol.tickets.outbox import Outgoing
from tests.support.desk import act, answer, deliver, desk_team, history, later, needs, stages, states
from tests.support.helpdesk import Hangup
from tests.support.team import settle, until


@pytest.fixture
def opened(make_team, zammad):
    """A team with a task about ticket 81."""

    def make(remote=False, **role):
        team = desk_team(make_team, zammad, {"runtime": "attached", "send": "direct"} | role, remote=remote, poll="off")
        deliver(team, zammad.delivery(zammad.open("It does not print")))
        return team

    return make


def sent(zammad):
    return [(each["body"].rpartition("\n\n[ref ")[0], each["internal"]) for each in zammad.from_team()]


def task_id(team):
    return team.records(Task)[0].id


def test_by_default_a_reply_is_an_internal_draft(opened, zammad):
    team = opened(send=None)
    answer(team, "Turn it on.")
    assert zammad.posts() == []
    later(team)
    assert sent(zammad) == [("Draft reply (not sent to the customer):\n\nTurn it on.", True)]
    assert zammad.from_team()[0]["type"] == "note"


def test_a_turn_sends_its_notes_and_its_last_reply_in_order(opened, zammad):
    team = opened()
    zammad.write(81, "Send it to me instead", **{"from": "other@example.org"})
    ja.go(team.ws, "support")
    act(team, "reply", text="First thought")
    act(team, "reply", text="Probably the cable", internal=True)
    assert "replaces" in act(team, "reply", text="Plug it in.")
    act(team, "reply", code=4, text=f"The token is {os.environ['DESK_TOKEN']}")
    act(team, "done")
    later(team)
    assert sent(zammad) == [("Probably the cable", True), ("Plug it in.", False)]
    assert [zammad.from_team()[1][name] for name in ("type", "to")] == ["email", "emily@example.com"]
    assert [(m["state"], m["text"]) for m in json.loads(team.covey("outbox", "--json").stdout)][1] == (
        "sent",
        "Plug it in.",
    )


def test_a_turn_that_does_not_land_sends_nothing(opened, zammad):
    team = opened()
    answer(team, "Wrong", "fail", reason="No idea")
    later(team)
    assert (stages(team), zammad.posts()) == ([], [])


def test_a_task_about_no_ticket_cannot_reply(opened):
    team = opened()
    ja.go(team.ws, "support", "Tidy the manual")
    assert "is not something" in act(team, "reply", code=2, text="Hello")


@pytest.mark.heavy
@pytest.mark.parametrize("role", [{"send": "approval"}, {"approval": True}])
def test_a_reply_waits_for_approval_and_one_sent_back_never_goes(opened, zammad, role):
    team = opened(**role)
    answer(team, "Buy a new one.")
    later(team)
    assert "covey approve" in needs(team) and "Buy a new one." in team.covey("log", task_id(team)).stdout
    author.answer(team.ws, task_id(team), "Ask first")
    assert "Ask first" in answer(team, "Which model?", "block")
    later(team)
    assert (stages(team), zammad.posts()) == (["cancelled", "held"], [])
    assert author.approve(team.ws, team.turns()[1].id).wait == "zammad:ticket:81"
    later(team)
    zammad.write(81, "The red one")
    deliver(team, zammad.delivery(81))
    assert "The red one" in answer(team, "Press the button.")
    author.approve(team.ws, task_id(team))
    later(team)
    assert (sent(zammad), states(team)) == ([("Which model?", False), ("Press the button.", False)], ["done"])


def test_where_a_draft_would_be_public_it_waits_for_approval(make_team, github):
    team = desk_team(make_team, github)
    deliver(team, github.open())
    answer(team, "Fixed in 2.1.")
    later(team)
    assert github.posts() == []
    author.approve(team.ws, task_id(team))
    later(team)
    assert [text.splitlines()[0] for text in github.comments(1)] == ["Fixed in 2.1."]


@pytest.mark.heavy
@pytest.mark.parametrize("told", [True, False])
@pytest.mark.parametrize("change", [{"state": "merged"}, {"owner_id": 5, "owner": "emma"}])
def test_a_ticket_that_is_no_longer_ours_cancels_task_and_reply(opened, zammad, change, told):
    team = opened()
    answer(team, "Which model?", "block")
    zammad.update(81, **change)
    deliver(team, zammad.delivery(81)) if told else later(team)
    assert (states(team), stages(team), zammad.posts()) == (["cancelled"], ["cancelled"], [])


def test_assigning_an_issue_cancels_a_running_turn_and_a_finished_tasks_reply(make_team, github):
    team = desk_team(make_team, github, {"runtime": "attached", "send": "direct"}, logins=["helper"])
    for _ in range(2):
        deliver(team, github.open())
    answer(team, "Fixed.")
    github.meddle = lambda request: (503, {}, {})
    ja.go(team.ws, "support")
    act(team, "reply", text="Fixed too.")
    assert deliver(team, github.change(2, "assigned", assignees=[{"login": "helper"}])) == 0
    for number in (1, 2):
        deliver(team, github.change(number, "assigned", assignees=[{"login": "emma"}]))
    act(team, "done", code=NotYourTurn.code)
    assert (states(team), stages(team)) == (["done", "cancelled"], ["cancelled"])


def test_cancelling_the_task_or_the_reply_stops_it(opened, zammad):
    team = opened(send="approval")
    deliver(team, zammad.delivery(zammad.open("Nor does mine")))
    answer(team, "Which model?", "block")
    answer(team, "Plug it in.")
    for turn in team.turns():
        author.approve(team.ws, turn.id)
    assert tickets.cancel(team.ws, team.records(Outgoing)[1].id).state == "cancelled"
    tasks.cancel(team.ws, team.records(Outgoing)[0].task)
    later(team)
    assert (stages(team), zammad.posts()) == (["cancelled"] * 2, [])


@pytest.mark.parametrize("who", ["", "support"])
def test_a_pause_holds_replies_until_resume(opened, zammad, who):
    team = opened()
    answer(team, "Plug it in.")
    author.pause(team.ws, who)
    later(team)
    assert zammad.posts() == [] and "gone out" not in needs(team) and "Paused" in tickets.messages(team.ws)[0].reason
    author.resume(team.ws, who)
    services.send_replies(team.ws, team.said.append)
    assert sent(zammad) == [("Plug it in.", False)]


def test_ja_sends_without_a_dispatcher(opened, zammad):
    team = opened(runtime="command", command="covey reply 'Plug it in.'", sandbox=False)
    ja.go(team.ws)
    assert (sent(zammad), stages(team)) == ([("Plug it in.", False)], ["sent"])


def test_a_lost_answer_is_looked_up_and_not_sent_again(opened, zammad):
    def lose_the_answer(request):
        if request.method == "POST":
            zammad.answer(request)
            raise Hangup

    team = opened()
    zammad.meddle = lose_the_answer
    answer(team, "Plug it in.")
    later(team)
    assert stages(team) == ["sending"]
    later(team, minutes=0)
    assert (stages(team), len(zammad.posts())) == (["sent"], 1)


@pytest.mark.heavy
@pytest.mark.parametrize(("status", "attempts"), [(422, 1), (500, 3), (429, 3)])
def test_a_failure_shows_in_status_and_does_not_loop(opened, zammad, status, attempts):
    team = opened()
    zammad.meddle = lambda request: (
        (status, {"error": "No, emily@example.com"}, {}) if request.method == "POST" else None
    )
    answer(team, "Plug it in.")
    with team.dispatcher() as dispatcher:
        for _ in range(10):
            settle(dispatcher)
            team.clock.advance(minutes=20)
    assert (stages(team), len(zammad.posts())) == (["failed"], attempts)
    assert "covey outbox --retry" in needs(team) and "emily" not in history(team)
    zammad.meddle = lambda request: None
    tickets.retry(team.ws, team.records(Outgoing)[0].id)
    later(team)
    assert (sent(zammad), needs(team)) == ([("Plug it in.", False)], "")


def test_an_outage_costs_no_attempt_and_one_bad_ticket_holds_up_no_other(opened, zammad):
    team = opened()
    deliver(team, zammad.delivery(zammad.open("Nor does mine")))
    answer(team, "One")
    zammad.meddle = lambda request: (500, {}, {}) if request.path.endswith("/81") else None
    ja.go(team.ws, "support")
    act(team, "reply", text="Two")
    act(team, "done")
    with team.dispatcher() as dispatcher:
        for _ in range(5):
            settle(dispatcher)
            team.clock.advance(minutes=20)
    assert [(each.state, each.attempts) for each in team.records(Outgoing)] == [("queued", 0), ("sent", 1)]
    assert "zammad:ticket:81 has not gone out" in needs(team)


@pytest.mark.heavy
def test_dispatchers_that_race_send_once(opened, zammad):
    team = opened(remote=True)
    answer(team, "Plug it in.")
    clones = [team, team.clone("b"), team.clone("c")]
    together = threading.Barrier(3)

    arrived = []

    def meddle(request):
        if "by_ticket" in request.path and len(arrived) < 3:
            arrived.append(request)
            together.wait(20)

    zammad.meddle = meddle
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda clone: clone.dispatch(), clones))
    assert (len(arrived), len(zammad.posts()), stages(team)) == (3, 1, ["sent"])


def test_a_sender_that_slept_after_its_claim_leaves_it_to_lapse(opened, zammad, monkeypatch):
    team = opened()
    claim = sending.Sender._claim
    answer(team, "Plug it in.")
    with monkeypatch.context() as patch:
        patch.setattr(sending.Sender, "_claim", lambda self: (claim(self), team.clock.advance(hours=1))[0])
        later(team)
    assert zammad.posts() == []
    later(team)
    assert len(zammad.posts()) == 1


@pytest.mark.heavy
@pytest.mark.parametrize(
    "moment", ["before the claim", "before the request", "while it is stored", "after it is stored"]
)
def test_kill_9_leaves_exactly_one_article(opened, zammad, moment):
    team = opened()
    fatal = threading.Event()
    in_flight = []
    answer(team, "Plug it in.")
    path = {"before the claim": "by_ticket", "before the request": "/users/"}.get(moment)

    def kill(request):
        if not fatal.is_set() and (path in request.path if path else request.method == "POST"):
            zammad.answer(request) if moment == "after it is stored" else in_flight.append(request)
            child.kill()
            child.wait()
            fatal.set()
            raise Hangup

    zammad.meddle = kill
    child = team.start("dispatch")
    until(fatal.is_set)
    later(team, minutes=0)
    if moment == "while it is stored":
        later(team, minutes=1)
        zammad.answer(in_flight[0])
    later(team)
    assert (sent(zammad), stages(team)) == ([("Plug it in.", False)], ["sent"])
