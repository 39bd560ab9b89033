"""`covey doctor --live` tries each model once, and `covey chain` offers that on a terminal."""

import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest

from covey.engine.trials.trying import ToolUse
from covey.errors import CoveyError
from covey.operations.doctor import live
from covey.operations.status import status
from covey.operations.views import spans, trial_view
from covey.protocol.tasks.chains import Chain
from tests.support import programs
from tests.support.chat import triage_on
from tests.support.model_server import call, error, say, using

DONE = call("done", summary="one")


def try_all(team):
    return live.run(team.ws, live.plan(team.ws))


def test_each_distinct_model_is_tried_once_and_paid_for(make_team, server, model):
    other = model | {"model": "gpt-6-luna"}
    roles = {"a": model | {"fallback": other}, "b": model | {"writes": ["b/**"]}, "c": "true"}
    team = make_team(roles, triage_on(server, "gpt-5-mini"))
    server.play(lambda request: using(DONE if request.body.get("tools") else say("OK"), more={"cost": 0.25}))
    assert trial_view.price_notice(live.plan(team.ws)).startswith("Trying 3 models costs about $0.0")
    reports = try_all(team)
    assert [(each.roles, each.fallback_of, each.triage, each.ok) for each in reports] == [
        (["a", "b"], [], False, True),
        ([], ["a"], False, True),
        ([], [], True, True),
    ]
    assert len(server.requests) == 5 and status(team.ws).today.cost() == "$1.25"
    assert not team.turns() and not team.git("status", "--short")
    assert "$0.50 for 2,100 tokens, at $2 in and $10 out a million" in spans.plain(trial_view.render(reports))
    assert not live.not_passed_lately(team.ws, live.plan(team.ws))
    team.write("roles/b.md", team.read("roles/b.md").replace("gpt-6.2-sol", "gpt-6-sol"))
    assert [trial.settings.model for trial in live.not_passed_lately(team.ws, live.plan(team.ws))] == ["gpt-6-sol"]


@pytest.mark.parametrize(
    ("steps", "answered", "tool_use", "words"),
    [
        ([error(401, "Bad key invented-key-4711")], False, ToolUse.NOT_TRIED, "Check the key in MODEL_KEY"),
        ([error(404, "No such model")], False, ToolUse.NOT_TRIED, "`model: gpt-6.2-sol`"),
        ([say("I have called it.")], True, ToolUse.NONE, "It said: I have called it."),
        ([DONE, error(400, "A signature is missing")], True, ToolUse.FIRST_CALL_ONLY, "A signature is missing"),
        ([using(call("list_files"), more={"cost": 3})], True, ToolUse.NONE, "stopped at $3.00"),
    ],
)
def test_what_does_not_work_is_named(make_team, server, model, steps, answered, tool_use, words):
    os.environ["MODEL_KEY"] = "invented-key-4711"
    team = make_team({"a": model | {"api_key_env": "MODEL_KEY"}})
    server.play(*steps)
    [report] = try_all(team)
    shown = spans.plain(trial_view.render([report]))
    assert (report.ok, report.result.answered, report.result.tool_use) == (False, answered, tool_use)
    assert words in shown and "invented-key" not in shown
    assert live.not_passed_lately(team.ws, live.plan(team.ws))


def test_nothing_is_tried_past_the_days_cap(make_team, server, model):
    team = make_team({"a": model}, "budgets: {day: 0.001}")
    try_all(team)
    with pytest.raises(CoveyError, match="budget cap"):
        try_all(team)
    assert len(server.requests) == 2


@pytest.mark.heavy
def test_the_command_says_the_cost_and_fails_for_a_model_that_does_not_work(make_team, server, model):
    team = make_team({"a": model, "b": model | {"api_key_env": "UNSET"}})
    team.covey("doctor", code=1)
    assert not server.requests
    done = team.covey("doctor", "--live", "--json", code=1)
    assert "Trying 2 models costs about $" in done.stderr
    assert [each["ok"] for each in json.loads(done.stdout)["live"]] == [True, False]


@pytest.mark.heavy
@pytest.mark.parametrize("program", programs.PROGRAMS.values(), ids=programs.PROGRAMS)
def test_a_coding_program_is_tried_through_its_driver(make_team, server, tools, program):
    programs.install(tools)
    team = make_team({"a": programs.settings(program, server) | {"shell": True}})
    server.play(program.verb("done", summary="one"), program.verb("done", summary="two"), say("Done."))
    [report] = try_all(team)
    assert report.result.tool_use is ToolUse.WORKS, report
    assert "again" in server.requests[1].text and report.result.usage.requests == len(server.requests) <= 3
    assert status(team.ws).today.usd == report.result.usage.usd > 0


def chain_on_a_terminal(team, typed):
    """What `covey chain` shows on a terminal of its own. If nothing is typed, the question waits for no time."""
    code = (
        "import fcntl, runpy, termios; from covey.cli import trials; fcntl.ioctl(0, termios.TIOCSCTTY, 0);"
        f"trials.ANSWER_SECONDS = {30 if typed else 0}; runpy.run_module('covey', run_name='__main__')"
    )
    ours, theirs = pty.openpty()
    argv = [sys.executable, "-c", code, "chain", "a", "Write."]
    shown = bytearray()
    with subprocess.Popen(argv, cwd=team.root, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True):
        os.close(theirs)
        os.write(ours, typed)
        with suppress(OSError):  # Linux ends a terminal's output with an error
            for data in iter(lambda: os.read(ours, 4096), b""):
                shown += data
    os.close(ours)
    return shown.decode()


@pytest.mark.heavy
def test_a_chain_offers_the_trial_until_it_has_passed(make_team, server, model):
    team = make_team({"a": model, "unused": model | {"model": "other"}})
    server.play(error(401))
    shown = chain_on_a_terminal(team, b"\n")
    assert "Trying 1 model costs" in shown and "was not started" in shown and not team.records(Chain)
    server.play(DONE)
    for typed in (b"n\n", b""):
        shown = chain_on_a_terminal(team, typed)
        assert "Try first?" in shown and ": works" not in shown
    assert ": works" in chain_on_a_terminal(team, b"y\n")
    assert "Try first?" not in chain_on_a_terminal(team, b"")
    assert [chain.state for chain in team.records(Chain)] == ["finished"] * 4
