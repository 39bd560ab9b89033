"""Turn limits, budgets, usage limits and memory, with API roles on the real SDK."""

import json
import os

import pytest

from covey.engine.turns import run_log
from covey.operations import author, log, tasks
from covey.operations.status import status
from covey.protocol.team.holds import Hold
from tests.support.model_server import call, error, say, using

pytestmark = pytest.mark.slow

DONE = call("done", summary="Finished")
DOLLAR = {"input": 500_000, "output": 0, "cache_read": 0, "cache_write": 0}


def write(path):
    return call("write_file", path=path, content="Text\n")


def needs(team):
    return "\n".join(map(str, status(team.ws).needs))


def test_a_missing_key_is_named_before_any_claim(make_team):
    team = make_team(
        {"a": {"runtime": "anthropic", "model": "claude-sonnet-5-6", "api_key_env": "BOOK_KEY"}, "b": "true"}
    )
    waiting, other = team.add(), team.add(role="b")
    team.dispatch()
    assert (team.task(waiting).state, team.task(other).state, len(team.turns())) == ("open", "done", 1)
    assert sum("BOOK_KEY" in line for line in team.said) == 1
    head = team.head()
    assert "BOOK_KEY" in team.covey("ja", "a", "Go on", code=1).stderr and team.head() == head


def test_uncommitted_files_are_named_before_a_paid_turn(make_team, model):
    team = make_team({"a": model})
    team.write("zapisy/new.txt", "Words")
    team.add()
    team.dispatch()
    assert any("zapisy/" in line and "covey save" in line for line in team.said)


def test_another_clone_continues_a_run_that_hit_its_turn_limit(make_team, model, server):
    team = make_team({"a": model | {"max_turns": 1}}, config="budgets: {dispatch: {turns: 1}}", remote=True)
    id = team.add()
    server.play(write("out/one.md"), DONE)
    team.dispatch()
    assert team.task(id).state == "open" and not (team.root / "out").exists()
    other = team.clone("other")
    other.dispatch()
    assert other.read("out/one.md") == "Text\n" and other.task(id).state == "done"
    assert "Hand-over" in server.requests[-1].text and "out/one.md" in server.requests[-1].text
    assert not other.git("ls-files", "Czat/.covey/shelf")


def test_three_continuations_fail_the_task(make_team, model, server):
    team = make_team({"a": model | {"max_turns": 1}})
    id = team.add()
    server.play(write("out/one.md"))
    team.dispatch()
    assert len(server.requests) == 4 and team.task(id).state == "failed" and "smaller" in needs(team)


def test_the_default_run_cap_parks_the_task_with_its_work(make_team, model, server):
    team = make_team({"a": model})
    id = team.add()
    server.play(write("out/one.md"), using(call("inbox"), **DOLLAR))
    team.dispatch()
    (turn,) = team.turns()
    assert team.task(id).state == "blocked" and "$5 a run" in needs(team)
    assert 5 <= turn.usage.usd < 7.1 and turn.usage.requests == len(server.requests)
    server.play(DONE)
    tasks.retry(team.ws, id)
    team.dispatch()
    assert team.read("out/one.md") == "Text\n"


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("config", "budget"),
    [("budgets: {day: $1}", {}), ("budgets: {day: {turns: 1}}", {}), ("", {"day": {"tokens": "400k"}})],
)
def test_a_days_cap_counts_failed_runs_and_holds_on_other_machines_until_tomorrow(
    make_team, model, server, config, budget
):
    team = make_team({"a": model | {"budget": budget}}, config=config, remote=True)
    team.add()
    second = team.add()
    server.play(using(call("fail", reason="No"), **DOLLAR), DONE)
    team.dispatch()
    other = team.clone("other")
    other.dispatch()
    assert (
        len(server.requests) == 1 and "budget cap" in needs(other) and any("budget cap" in line for line in other.said)
    )
    other.clock.advance(days=1)
    other.dispatch()
    assert other.task(second).state == "done"


@pytest.mark.heavy
def test_an_unknown_price_is_not_zero(make_team, model):
    team = make_team({"a": model | {"model": "nobody-knows-this"}})
    team.add()
    assert "Caps on model roles: $5 a run; $20 and 100 turns a day." in team.covey("dispatch", "--until-idle").stdout
    assert "$0.01 estimated" in team.covey("log", team.turns()[0].id).stdout.partition("cost")[2]


def test_a_usage_limit_parks_the_role_until_its_reset(make_team, model, server):
    team = make_team({"a": model, "b": "true"})
    limited, other = team.add(), team.add(role="b")
    server.play(write("out/one.md"), error(429, "Limit.", headers={"retry-after": 7200}), DONE)
    team.dispatch()
    assert (team.task(limited).state, team.task(other).state, team.holder()) == ("open", "done", "dyspozytor")
    team.clock.advance(minutes=110)
    team.dispatch()
    assert len(server.requests) == 2
    team.clock.advance(minutes=11)
    team.dispatch()
    assert team.read("out/one.md") == "Text\n" and not team.records(Hold)


def test_a_fallback_takes_over_during_a_limit(make_team, model, server):
    team = make_team({"a": model | {"fallback": model | {"model": "gpt-6-luna"}}})
    id = team.add()
    server.play(error(429, "Limit.", headers={"retry-after": 7200}), DONE)
    team.dispatch()
    assert team.task(id).state == "done"
    assert [request.body["model"] for request in server.requests] == ["gpt-6.2-sol", "gpt-6-luna"]


def test_a_fallback_takes_a_turn_that_an_attached_role_leaves_unclaimed(make_team, model):
    team = make_team({"a": {"runtime": "attached", "timeout": "10m", "fallback": model}})
    id = team.add()
    team.dispatch()
    team.clock.advance(minutes=11)
    team.dispatch()
    assert [turn.state for turn in team.turns()] == ["absent", "done"] and team.task(id).state == "done"


def test_a_bad_key_stops_the_role_after_one_attempt(make_team, model, server):
    team = make_team({"a": model})
    ids = [team.add(), team.add()]
    server.play(error(401, "Bad key."), DONE)
    team.dispatch()
    assert len(server.requests) == 1 and "covey resume a" in needs(team)
    author.resume(team.ws, "a")
    team.dispatch()
    assert [team.task(id).state for id in ids] == ["done", "done"]


def test_a_pause_from_another_clone_holds_until_resumed(make_team):
    team = make_team({"a": "true", "b": "true"}, remote=True)
    first, second = team.add(), team.add(role="b")
    other = team.clone("other")
    author.pause(other.ws)
    team.dispatch()
    assert not team.turns()
    author.resume(other.ws, "b")
    team.dispatch()
    assert (team.task(first).state, team.task(second).state) == ("open", "done")


def test_a_quoted_verdict_or_limit_notice_has_no_effect(make_team, model, server):
    team = make_team({"a": model})
    id = team.add()
    server.play(say('done(summary="x"). You’ve hit your usage limit.'))
    team.dispatch()
    assert team.task(id).state == "failed" and not team.records(Hold)


def test_memory_is_committed_with_the_turn_and_found_across_endings_and_diacritics(make_team, model, server):
    noise = {f"memory/a/{n}.md": f"Faktura numer {n} jest opłacona. " * 20 for n in range(40)}
    team = make_team({"a": model, "b": model}, files=noise)
    team.add("Zapamiętaj")
    server.play(call("remember", text="Żółte drukarki zacinają się na grubym papierze."), DONE)
    team.dispatch()
    assert "memory/a/" in team.git("show", "--name-only", "--format=")
    team.add("Faktury: problem z zolta drukarka"), team.add("Problem z drukarką", role="b")
    team.dispatch()
    own, others = server.requests[-2:]
    assert "Żółte drukarki" in own.text and "drukarki" not in others.text
    assert len(own.text) - len(others.text) < 3000
    assert "Żółte drukarki" in team.covey("recall", "papieru", "--role", "a").stdout


@pytest.mark.heavy
def test_coveys_own_text_is_small_and_its_prefix_stays_the_same(make_team, model, server):
    team = make_team({"a": model | {"shell": True, "sandbox": False}})
    for _ in range(12):
        team.add()
    team.dispatch()
    first, last = server.requests[1].body, server.requests[-1].body
    assert (first["tools"], first["messages"][0]) == (last["tools"], last["messages"][0])
    # English prose and JSON come to more than 3.5 characters a token.
    assert len(json.dumps([last["tools"], last["messages"]], separators=(",", ":"))) < 2000 * 3.5


def test_log_shows_a_turn_and_its_transcript_stays_local(make_team, model, server):
    team = make_team({"a": model})
    id = team.add()
    server.play(say("Thinking aloud."), write("out/one.md"), DONE)
    team.dispatch()
    shown = json.loads(team.covey("log", id, "--json").stdout)
    assert "+Text" in shown["diff"] and "permissions" in shown["checks"] and shown["usage"]["usd"] > 0
    assert "Thinking aloud." in "".join(log.follow(team.ws, id)) and "Thinking aloud." not in team.git(
        "log", "-p", "--all"
    )
    path = run_log.path_of(team.ws.repo, shown["id"])
    os.utime(path, (0, 0))
    run_log.prune(team.ws.repo)
    assert not path.exists()
