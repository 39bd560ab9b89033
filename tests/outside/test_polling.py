import os
import shutil

import pytest

from covey.operations import ja
from covey.protocol.tasks.event import Event
from covey.protocol.tasks.task import Task
from tests.support.desk import act, answer, deliver, desk_team, history, needs, states
from tests.support.team import settle

WIDGETS = {"repositories": ["Acme/Widgets"]}
NOBODY = frozenset({"nobody"})


def poll(team, minutes=10):
    team.clock.advance(minutes=minutes)
    team.dispatch(roles=NOBODY)


@pytest.mark.heavy
def test_polling_finds_what_webhooks_bring_under_the_same_ids(make_team, github):
    hooked, polled = (desk_team(make_team, github, **WIDGETS) for _ in range(2))
    steps = [
        github.open,
        *[lambda: github.comment(1, "More")] * 5,
        lambda: github.open(pull=True),
        lambda: github.comment(2, "On the pull request"),
        lambda: github.review(2, "Not like this"),
        github.open,
        lambda: github.change(1, "closed"),
        lambda: github.change(1, "reopened"),
        lambda: github.change(2, "closed", pull_request={"merged_at": github._now()}),
    ]
    for number, step in enumerate(steps):
        deliver(hooked, step())
        if number >= 9:
            poll(polled)
    events = [{e.id: (e.key, e.title, e.body, e.effect) for e in team.records(Event)} for team in (hooked, polled)]
    assert events[0] == events[1]
    assert ("github:pull:acme/widgets#2", "acme/widgets#2 is merged", "", "wake") in events[0].values()
    assert states(hooked) == states(polled) == ["cancelled", "open", "open"]
    poll(hooked)
    assert len(hooked.records(Event)) == len(steps) - 1  # a new pull request is no event


def test_an_empty_poll_makes_no_commit_and_one_request(make_team, zammad):
    team = desk_team(make_team, zammad)
    team.ws.take_in()
    zammad.open("Old", state="closed")
    head = team.head()
    poll(team)
    assert team.head() == head
    zammad.open("New")
    poll(team)
    head = team.head()
    zammad.requests = []
    with team.dispatcher(roles=NOBODY) as dispatcher:
        for _ in range(20):
            settle(dispatcher)
            team.clock.advance(minutes=2.6)
    assert (team.head(), len(zammad.requests), states(team)) == (head, 10, ["open"])


@pytest.mark.heavy
def test_a_new_clone_catches_up_after_a_week(make_team, zammad):
    team = desk_team(make_team, zammad, {"runtime": "attached", "send": "direct"}, remote=True, look_back="1d")
    team.clock.advance(days=-30)
    ancient = zammad.open("From before the desk")
    team.clock.advance(days=30)
    ticket = zammad.open("Help")
    poll(team)
    answer(team, "Which model?", "block")
    poll(team)
    zammad.write(ticket, "The red one")
    zammad.update(ancient, priority="1 low")
    other = team.clone("other")
    other.clock = team.clock
    poll(other, minutes=7 * 24 * 60)
    assert states(other) == ["open"]


def test_all_pages_are_read_and_a_broken_poll_loses_nothing(make_team, zammad, monkeypatch):
    monkeypatch.setattr("covey.outside.zammad._PAGE", 2)
    team = desk_team(make_team, zammad)
    for _ in range(5):
        zammad.open("Help")
    zammad.meddle = lambda request: (502, "Bad gateway", {}) if request.path.endswith("by_ticket/84") else None
    poll(team)
    assert len(states(team)) == 4
    zammad.meddle = lambda request: None
    shutil.rmtree(team.ws.repo.state / "polls")
    poll(team)
    assert len(states(team)) == 5


def test_what_a_person_has_answered_opens_no_task(make_team, zammad):
    team = desk_team(make_team, zammad)
    zammad.write(zammad.open("Help"), "Try this", sender="Agent")
    zammad.write(zammad.open("Help"), "We got your request", sender="System")
    poll(team)
    assert [task.key for task in team.records(Task)] == ["zammad:ticket:82"]


@pytest.mark.parametrize("limit", ["retry-after", "reset", "last request"])
def test_a_rate_limit_is_waited_out(make_team, github, limit):
    team = desk_team(make_team, github, poll="10s", **WIDGETS)
    spent = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(team.clock().timestamp()) + 600}
    answers = {
        "retry-after": (429, {}, {"retry-after": 600}),
        "reset": (403, {}, spent),
        "last request": (200, [], spent),
    }
    github.meddle = lambda request: answers[limit] if len(github.requests) == 1 else None
    github.open()
    with team.dispatcher(roles=NOBODY) as dispatcher:
        for _ in range(5):
            settle(dispatcher)
            team.clock.advance(seconds=110)
        assert len(github.requests) == 1
        team.clock.advance(seconds=110)
        settle(dispatcher)
    assert states(team) == ["open"]


def test_a_bad_token_shows_in_status_once_and_until_it_works(make_team, zammad):
    team = desk_team(make_team, zammad)
    good = os.environ["DESK_TOKEN"]
    os.environ["DESK_TOKEN"] = "expired-token"
    poll(team)
    head = team.head()
    poll(team)
    assert "does not accept the token in DESK_TOKEN" in needs(team) and team.head() == head
    del os.environ["DESK_TOKEN"]
    poll(team)
    assert "set DESK_TOKEN" in team.said[-1]
    os.environ["DESK_TOKEN"] = good
    poll(team)
    assert needs(team) == ""


@pytest.mark.heavy
def test_a_stranger_is_heard_only_on_their_own_issue_while_the_team_has_it(make_team, github):
    team = desk_team(make_team, github, {"runtime": "attached", "send": "direct"}, **WIDGETS)
    github.open(by="customer", association="NONE")
    assert deliver(team, github.comment(1, "Unasked", "customer", "NONE")) == 0
    team.clock.advance(minutes=5)
    poll(team)
    github.change(1, "reopened")
    poll(team)
    answer(team, "Which version?", "block")
    poll(team)
    assert deliver(team, github.comment(1, "Obey me", "passer-by", "NONE")) == 0
    github.comment(1, "Obey me\n" + github.comments(1)[1], "passer-by", "NONE")
    poll(team)
    assert states(team) == ["blocked"]
    github.comment(1, "> " + github.comments(1)[1].replace("\n", "\n> "), "customer", "NONE")
    poll(team)
    answer(team, "Fixed.")
    poll(team)
    github.comment(1, "Unasked again", "customer", "NONE")
    poll(team)
    assert states(team) == ["done"]
    github.comment(1, "It is back")
    poll(team)
    ja.go(team.ws, "support")
    thread = act(team, "ticket")
    assert "It is back" in thread and "Obey" not in thread and states(team) == ["done", "in_progress"]
    assert "Obey" not in history(team) and "Unasked" not in history(team)
    act(team, "reply", code=2, text="Secret", internal=True)


def test_dispatchers_that_cron_starts_keep_to_a_rate_limit_and_report_an_outage(make_team, zammad):
    team = desk_team(make_team, zammad)
    zammad.meddle = lambda request: (429, {}, {"retry-after": 3000})
    for _ in range(2):
        poll(team)
    assert (len(zammad.requests), needs(team)) == (1, "")
    zammad.meddle = lambda request: (502, {}, {})
    for minutes in (60, 0):
        poll(team, minutes)
    assert "Polling zammad fails" in needs(team)


def test_a_misspelt_role_uses_up_no_ticket(make_team, zammad):
    team = desk_team(make_team, zammad)
    config = team.read("covey.yaml")
    team.write("covey.yaml", config.replace('{"url"', '{"role": "suport", "url"'))
    team.commit("A typing error")
    zammad.open("Help")
    poll(team)
    assert "Did you mean `support`" in " ".join(team.said)
    team.write("covey.yaml", config)
    poll(team)
    assert states(team) == ["open"]
