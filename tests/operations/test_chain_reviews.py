import json

import pytest

from covey.errors import BadInput
from covey.operations import chains, ja
from covey.protocol.tasks.chains import Cause
from covey.protocol.tasks.task import Task
from tests.support.model_server import ModelServer, call
from tests.support.night import api_role, play

pytestmark = pytest.mark.slow

WRITER = 'mkdir -p out; cat > "out/$COVEY_TURN"'
ROLES = dict.fromkeys("abcd", WRITER)


def begin(team, roles, rounds=3):
    return chains.start(team.ws, roles, "Write chapter 3", rounds=rounds).chain.id


def ending(team, id):
    return "".join(turn.role for turn in team.turns()), chains.show(team.ws, id).cause


def with_critic(make_team, config, *replies, rounds=3):
    with ModelServer(*replies) as server:
        team = make_team({"a": 'mkdir -p out; echo Draft > "out/$COVEY_TURN"', "m": api_role(server)}, config)
        id = begin(team, "a,m", rounds)
        team.dispatch(chain=id)
    return ending(team, id), [json.dumps(request.body, ensure_ascii=False) for request in server.requests]


@pytest.mark.parametrize("config", ["", "reviewers: [m]"])
def test_a_model_that_only_says_ready_is_asked_and_its_acceptance_ends_the_rounds(make_team, config):
    ended, requests = with_critic(make_team, config, call("done", summary="Ready"), call("done", accept=True))
    assert ended == ("am", Cause.FULFILLED)
    assert "accept: true" in requests[0] and "send_back: true" in requests[0]
    assert not any(flag in requests[0] for flag in ("--next", "--end-chain", "--accept"))
    assert "The turn is not over. Give your verdict" in requests[1]


def test_a_reviewer_that_will_not_say_stops_the_chain(make_team):
    ready = [call("done", summary="Ready")] * 3
    assert with_critic(make_team, "reviewers: m", *ready)[0] == ("am", Cause.HANDED_OVER)


def test_a_last_step_that_is_no_named_reviewer_is_asked_once_and_not_in_the_last_round(make_team):
    ended, requests = with_critic(make_team, "", *[call("done", summary="Ready")] * 3, rounds=2)
    assert (ended, len(requests)) == (("amam", Cause.ROUNDS), 3)


def test_a_verdict_that_contradicts_itself_is_refused(make_team):
    both = [call("done", accept=True, **more) for more in ({"send_back": True}, {"next": "a"})]
    ended, requests = with_critic(make_team, "", *both, call("done", send_back=True), call("done", end_chain=True))
    assert ended == ("amam", Cause.FULFILLED)
    assert requests[2].count("not both") == 2


def test_two_reviewers_must_both_accept_the_last_version_and_later_steps_still_run(make_team):
    team = make_team(ROLES, "reviewers: [b, c]")
    id = begin(team, "a,b,c,d")
    for verdict in ({}, {"accepts": True}, {"sends_back": True}, {}, {"accepts": True}, {"accepts": True}, {}):
        play(team, **verdict)
    assert ending(team, id) == ("abcabcd", Cause.FULFILLED)


@pytest.mark.heavy
@pytest.mark.parametrize(("path", "turns"), [("out/chapter", "abcbc"), ("out/report", "abc")])
def test_work_that_the_second_reviewer_changed_goes_to_the_first_again(make_team, path, turns):
    write = "mkdir -p out; echo {} > {}"
    roles = {"a": write.format("draft", "out/chapter"), "b": "covey done --accept"}
    team = make_team(roles | {"c": write.format("mine", path) + "; covey done --accept"}, "reviewers: [b, c]")
    id = begin(team, "a,b,c")
    team.dispatch(chain=id)
    assert ending(team, id) == (turns, Cause.FULFILLED)


def test_a_command_is_told_flags_and_goes_round_without_a_verdict(make_team):
    team = make_team(ROLES, "reviewers: [b]")
    id = begin(team, "a,b", 2)
    team.dispatch(chain=id)
    assert ending(team, id) == ("abab", Cause.ROUNDS)
    written, reviewed = (team.read(f"out/{turn.id}") for turn in team.turns()[:2])
    assert "--accept" in reviewed and "--send-back" in reviewed and "--accept" not in written


def test_an_attached_reviewer_sends_back_with_a_flag(make_team):
    team = make_team({"a": WRITER, "b": {"runtime": "attached"}})
    id = begin(team, "a,b", 1)
    play(team)
    ja.go(team.ws, "b")
    team.covey("done", "Too long", "--send-back")
    assert ending(team, id) == ("ab", Cause.SENT_BACK)


def test_titles_say_what_the_mandate_is_about(make_team):
    team = make_team(ROLES, "chains: {book: [{role: a, order: Draft it}]}")
    for mandate in ("Chapter 3: the flood\n\nAt length.", "Chapter 4: the bridge"):
        chains.start(team.ws, "book", mandate)
    assert [task.title for task in team.records(Task)] == [
        "Chapter 3: the flood — Draft it",
        "Chapter 4: the bridge — Draft it",
    ]


def test_a_misspelt_reviewer_is_named_before_anything_is_filed(make_team):
    team = make_team(ROLES | {"krytyk": WRITER}, "reviewers: [krytk]")
    with pytest.raises(BadInput, match=r"`reviewers`.*krytk"):
        begin(team, "a,krytyk")
    assert begin(team, "a,b")
