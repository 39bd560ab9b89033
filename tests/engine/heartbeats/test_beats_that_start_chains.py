from datetime import datetime

import pytest

from covey.operations.wake import wake
from covey.protocol.heartbeats import beats
from covey.protocol.tasks.chains import Chain
from tests.support.team import Clock

NIGHT = "- every: weekday 22:00 chain: a,b rounds: 3 until: 7 title: Write task: The next chapter\n"


@pytest.fixture
def night_team(make_team, monkeypatch):
    """At noon on a Friday in Warsaw, before the weekend on which the clocks go forward."""

    def make(line=NIGHT, role="true"):
        start = datetime.fromisoformat("2027-03-26T11:00Z")
        monkeypatch.setenv("GIT_COMMITTER_DATE", start.isoformat())
        team = make_team({"a": role, "b": "true"}, config="timezone: Europe/Warsaw\n", files={"HEARTBEAT.md": line})
        team.clock = Clock(start)
        return team

    return make


def ends_after(team, **time):
    team.clock.advance(**time)
    team.dispatch()
    return [f"{chain.until:%d %H:%M}" for chain in team.records(Chain)]


def test_every_weekday_night_until_seven(night_team):
    team = night_team()
    assert ends_after(team, hours=9) == []
    assert "format: 2" in team.read("covey.yaml")
    assert ends_after(team, hours=1) == ["27 06:00"]
    (chain,) = team.records(Chain)
    assert (chain.body, chain.rounds) == ("Write\n\nThe next chapter", 3)
    assert [turn.role for turn in team.turns()] == ["a", "b"]
    assert ends_after(team, hours=49) == ["27 06:00"]
    assert ends_after(team, hours=26) == ["27 06:00", "30 05:00"]


def test_a_night_that_was_slept_through_is_not_made_up_for_by_day(night_team):
    assert ends_after(night_team(), hours=20) == []


def test_no_second_chain_starts_while_one_runs(night_team):
    team = night_team("- every: 1h chain: a,b title: Write\n", {"runtime": "attached"})
    first = wake(team.ws, "a", "Write").task
    assert wake(team.ws, "a", "Write").task.id == first.id
    team.clock.advance(hours=5)
    with team.ws.read() as snapshot:
        assert [status.fires for status in beats.statuses(snapshot)[0]] == [None]
    assert [chain.id for chain in team.records(Chain)] == [first.chain]


def test_a_chain_that_does_not_exist_is_named(night_team):
    with night_team("- daily: 22:00 chain: a,nobody title: Write\n").ws.read() as snapshot:
        coming, (problem,) = beats.outlook(snapshot)
    assert not coming and "HEARTBEAT.md:1: There is no role `nobody`" in problem
