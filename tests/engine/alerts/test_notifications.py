import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from covey.operations import chains, tasks
from covey.protocol.alerts import notice, notifications
from covey.protocol.alerts.notifications import Notification, NotificationState
from covey.protocol.inbox import intake
from covey.protocol.team.usage import Usage
from covey.protocol.turns.turn import Result
from tests.support.night import Receiver, play
from tests.support.team import settle

pytestmark = pytest.mark.slow

ROLES = {"bad": "echo no ink; exit 1", "a": "true", "m": {"runtime": "anthropic", "model": "claude-sonnet-5-6"}}


@pytest.fixture
def phone(scrubbed):
    with Receiver() as receiver:
        os.environ["COVEY_NOTIFY"] = receiver.url
        yield receiver


def test_a_failure_is_sent_before_the_dispatcher_exits_and_only_once(make_team, phone):
    team = make_team(ROLES)
    id = team.add()
    team.dispatch()
    assert [(m["type"], m["title"], "no ink" in m["message"]) for m in phone.got] == [
        ("failure", "covey, work: failure", True)
    ]
    head = team.head()
    team.dispatch()
    assert (phone.calls, team.head()) == (1, head)
    tasks.retry(team.ws, id)
    team.dispatch()
    assert phone.calls == 2
    assert "127.0.0.1" not in team.git("log", "-p")


def test_turning_them_on_replays_nothing_and_then_each_topic_is_sent(make_team, phone):
    team = make_team(ROLES, "budgets: {day: 1}")
    chains.start(team.ws, "a", "An old mandate")
    play(team, Result.FAILED)
    team.dispatch()
    assert not phone.calls
    team.add(role="a")
    play(team, Result.BLOCKED, wait="autor", summary="Which year?")
    team.dispatch()
    team.dispatch(chain=chains.start(team.ws, "a", "A new mandate").chain.id, until_idle=False)
    team.add(role="m"), team.add(role="m")
    play(team, usage=Usage(usd=2))
    team.dispatch()
    team.dispatch()
    assert [m["title"].partition(": ")[2] for m in phone.got] == ["needs you", "chain ended", "budget"]
    assert "Which year?" in phone.got[0]["message"] and "A new mandate" in phone.got[1]["message"]


def test_the_same_words_on_another_night_are_sent_again(make_team, phone):
    team = make_team(ROLES)
    team.dispatch()
    for _ in range(2):
        team.ws.transact(lambda draft: (notice.raise_(draft, "A notice"), intake.say(draft, "@autor Look", by="a")))
        team.dispatch()
    assert ["A notice\na writes:" in m["message"].replace("\r", "") for m in phone.got] == [True, True]


def test_three_dispatchers_send_one_message(make_team, phone):
    team = make_team(ROLES, remote=True)
    team.dispatch()
    team.add()
    play(team, Result.FAILED)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda each: each.dispatch(), [team, team.clone("two"), team.clone("three")]))
    assert phone.calls == 1


def test_a_failed_send_is_retried_later_and_only_where_it_failed(make_team, phone):
    team = make_team(ROLES)
    with Receiver() as other, team.dispatcher() as dispatcher:
        os.environ["COVEY_NOTIFY"] += f", {other.url}"
        other.status = 500
        team.add()
        settle(dispatcher)
        assert other.calls == 1 and any("did not reach address COVEY_NOTIFY 2" in text for text in team.said)
        other.status = 200
        team.clock.advance(seconds=61)
        settle(dispatcher)
    assert (phone.calls, other.calls, other.got) == (1, 2, phone.got)


def test_an_address_that_stays_down_is_given_up(make_team, phone):
    team, phone.status = make_team(ROLES), 500
    team.add()
    with team.dispatcher() as dispatcher:
        for _ in range(8):
            settle(dispatcher)
            team.clock.advance(hours=7)
    assert phone.calls == 6 and team.records(Notification, state=NotificationState.GIVEN_UP)


def test_a_message_whose_sender_died_is_taken_over(make_team, phone):
    team = make_team(ROLES)
    team.dispatch()
    team.add()
    play(team, Result.FAILED)
    team.ws.transact(lambda draft: notifications.compose(draft, "d3ad"))
    team.dispatch()
    assert not phone.calls
    team.clock.advance(minutes=11)
    team.dispatch()
    assert phone.calls == 1


def test_a_receipt_that_cannot_be_pushed_does_not_repeat_the_message(make_team, phone):
    team = make_team(ROLES, remote=True)
    away = team.remote.with_name("away")
    phone.on_call = lambda: team.remote.rename(away)
    team.add()
    with team.dispatcher() as dispatcher:
        while not phone.calls or dispatcher.pool.jobs:
            dispatcher.tick()
            dispatcher.watcher.sleep(0.05)
        away.rename(team.remote)
        team.clock.advance(minutes=20)
        settle(dispatcher)
    assert phone.calls == 1 and team.records(Notification, state=NotificationState.SENT)


def test_an_unreadable_address_is_reported_without_showing_it(make_team):
    os.environ["COVEY_NOTIFY"] = "nosuch://hunter2hunter2"
    team = make_team(ROLES)
    team.dispatch()
    assert any("COVEY_NOTIFY holds something that is no Apprise URL" in text for text in team.said)
    assert "hunter2" not in str(team.said)
