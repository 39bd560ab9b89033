import os
import socket
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from covey.protocol.formats.times import stamp
from covey.runtimes.api import model, one_answer
from covey.runtimes.contract import End
from tests.support.api_roles import APIS, KEY, api_run
from tests.support.model_server import Broken, Fault, call, error, refusal, say, truncated

every_api = pytest.mark.parametrize("api", APIS)
DONE = call("done", summary="Written.")
RESET = (datetime.now(UTC) + timedelta(days=2)).replace(hour=0, minute=0, second=0, microsecond=0)


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(model, "RETRY_SECONDS", (0, 0, 0))


@every_api
def test_passing_faults_are_retried_and_all_are_counted(tmp_path, api):
    faults = Fault(502, "<html>Bad gateway</html>"), Broken(), Broken({"type": "overloaded_error", "message": "Busy"})
    with api_run(tmp_path, api, *faults, DONE, max_turns=1) as (run, _):
        assert run.send().end is End.FINISHED
    assert run.spent.requests == 4
    assert run.spent.estimated and run.spent.usd > 0, "a broken stream cost something"


@pytest.mark.parametrize("api", ["messages", "responses"])
def test_an_outage_parks_the_role_with_no_time(tmp_path, api):
    buckets = {"x-ratelimit-reset-tokens": "6m0s"}
    with api_run(tmp_path, api, error(529, "Overloaded", headers=buckets)) as (run, server):
        outcome = run.send()
    assert (outcome.end, outcome.retry_at, len(server.requests)) == (End.LIMITED, None, 4)
    assert run.spent.cost() == "$0.00"


def test_a_server_that_is_not_running_is_named(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with api_run(tmp_path, "chat", base_url=f"http://{address}") as (run, _):
            outcome = run.send()
    assert outcome.end is End.LIMITED
    assert f"{address} cannot be reached" in outcome.text
    assert run.spent.cost() == "$0.00"


@pytest.mark.parametrize(
    "fault",
    [
        error(429, headers={"retry-after": format_datetime(RESET, usegmt=True)}),
        error(
            429,
            headers={
                "anthropic-ratelimit-requests-remaining": "0",
                "anthropic-ratelimit-requests-reset": stamp(RESET),
                "anthropic-ratelimit-tokens-remaining": "9000",
                "anthropic-ratelimit-tokens-reset": stamp(RESET + timedelta(days=1)),
            },
        ),
        error(
            400,
            f"You have reached your specified API usage limits. You will regain access on {RESET:%F} at 00:00 UTC.",
            type="invalid_request_error",
        ),
    ],
)
def test_a_limit_parks_the_role_until_the_time_given(tmp_path, fault):
    with api_run(tmp_path, "messages", fault) as (run, server):
        outcome = run.send()
    assert (outcome.end, outcome.retry_at, len(server.requests)) == (End.LIMITED, RESET, 1)


@pytest.mark.parametrize("headers", [{"Retry-After": "3600"}, {"x-ratelimit-reset-tokens": "1h0m0s"}])
def test_a_limit_parks_the_role_for_the_period_given(tmp_path, headers):
    before = datetime.now(UTC)
    with api_run(tmp_path, "responses", error(429, headers=headers)) as (run, _):
        outcome = run.send()
    assert before <= outcome.retry_at - timedelta(hours=1) <= datetime.now(UTC)


@pytest.mark.parametrize(
    ("api", "fault", "remedy"),
    [
        ("messages", error(401, f"invalid key {KEY}", type="authentication_error"), "ANTHROPIC_API_KEY"),
        ("messages", error(400, "Your credit balance is too low.", type="invalid_request_error"), "credit"),
        ("messages", error(404, "model: x", type="not_found_error"), "model: claude-sonnet-5-6"),
        ("responses", error(401, f"Incorrect API key provided: {KEY}"), "OPENAI_API_KEY"),
        ("responses", error(429, "You exceeded your quota.", code="insufficient_quota"), "credit"),
        ("responses", Broken({"code": "insufficient_quota", "message": "No."}), "credit"),
        ("chat", error(400, "gemma does not support tools"), "does not support tools"),
    ],
)
def test_what_needs_a_person_stops_after_one_attempt(tmp_path, api, fault, remedy):
    with api_run(tmp_path, api, fault) as (run, server):
        outcome = run.send()
    assert (outcome.end, len(server.requests), run.spent.requests) == (End.REJECTED, 1, 1)
    assert remedy in outcome.text
    assert KEY not in outcome.text + str(run.transcript)


def test_a_policy_error_fails_the_task_and_not_the_role(tmp_path):
    with api_run(tmp_path, "responses", error(400, "Flagged.", code="invalid_prompt")) as (run, _):
        assert run.send().end is End.FAILED


def test_no_request_follows_a_spent_budget(tmp_path):
    with api_run(tmp_path, "messages", call("list_files")) as (run, server):
        run.halt_when = lambda: run.spent.requests >= 2
        assert run.send().end is End.HALTED
    assert len(server.requests) == 2


@every_api
def test_a_halt_ends_a_request_in_flight(tmp_path, api):
    with api_run(tmp_path, api, Broken(hang=True)) as (run, server):
        run.halt_when = lambda: bool(server.requests)
        assert run.send().end is End.HALTED
    assert (run.spent.requests, run.spent.estimated) == (1, True) and run.spent.usd > 0


def test_a_short_limit_is_sat_out_mid_run_and_a_halt_ends_the_wait(tmp_path):
    with api_run(tmp_path, "chat", call("list_files"), error(429, headers={"retry-after": "60"})) as (run, server):
        run.halt_when = lambda: "Trying again" in str(run.transcript)
        assert run.send().end is End.HALTED
    assert len(server.requests) == 2


@every_api
def test_ask_gives_one_answer_and_offers_no_tools(tmp_path, api):
    with api_run(tmp_path, api, say(" Yes, yesterday.\n")) as (run, server):
        text, usage = one_answer.ask(run.role, "Be brief.", "Did it go out?", 200)
    assert (text, usage.requests, usage.output) == ("Yes, yesterday.", 1, 50)
    assert usage.usd > 0
    assert "tools" not in server.requests[0].body


@pytest.mark.parametrize(
    ("step", "problem", "output"),
    [(truncated(say("Ye")), "cut off", 50), (refusal(), "refusal", 50), (say(""), "empty", 50), (error(401), "401", 0)],
)
def test_ask_raises_with_what_it_cost(tmp_path, step, problem, output):
    with api_run(tmp_path, "chat", step) as (run, _), pytest.raises(one_answer.NoAnswer, match=problem) as raised:
        one_answer.ask(run.role, "Be brief.", "Well?", 200)
    assert (raised.value.usage.requests, raised.value.usage.output) == (1, output)


def test_ask_gives_up_on_a_silent_server(tmp_path):
    with api_run(tmp_path, "chat", Broken(hang=True)) as (run, _), pytest.raises(one_answer.NoAnswer, match="within"):
        one_answer.ask(run.role, "Be brief.", "Well?", 200, seconds=0.2)


def test_ask_names_a_missing_key(tmp_path):
    with api_run(tmp_path, "chat", api_key_env="TRIAGE_KEY") as (run, _):
        assert "TRIAGE_KEY" not in os.environ
        with pytest.raises(one_answer.NoAnswer, match="TRIAGE_KEY"):
            one_answer.ask(run.role, "Be brief.", "Well?", 200)
