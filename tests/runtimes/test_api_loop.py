import json
from dataclasses import replace

import pytest

from covey.runtimes.contract import End
from tests.support.api_roles import APIS, KEY, api_run, results
from tests.support.model_server import (
    Answer,
    Broken,
    call,
    error,
    malformed,
    refusal,
    say,
    together,
    truncated,
)

every_api = pytest.mark.parametrize("api", APIS)
WRITE = call("write_file", path="Rozdział 1.md", content="Zażółć\n")
DONE = call("done", summary="Written.")
OVERFLOWS = {
    "messages": error(400, "prompt is too long: 210000 tokens > 200000 maximum", type="invalid_request_error"),
    "responses": Broken({"code": "context_length_exceeded", "message": "Too much input."}),
    "chat": error(400, "The request is too big.", type="exceed_context_size_error"),
}


def history(request):
    return request.body.get("messages") or request.body["input"]


@every_api
def test_a_turn_writes_a_file_and_stops_at_the_verdict(tmp_path, api):
    late = call("write_file", path="late.md", content="x")
    with api_run(tmp_path, api, together(say("Writing."), WRITE), together(DONE, late)) as (run, server):
        assert run.send().end is End.FINISHED
    assert {path.name: path.read_text() for path in run.tree.iterdir()} == {"Rozdział 1.md": "Zażółć\n"}
    assert run.calls == [("done", {"summary": "Written."})]
    assert [request.key for request in server.requests] == [KEY, KEY]
    assert "wrote Rozdział 1.md" in server.requests[1].text
    spent = run.spent
    assert (spent.requests, spent.input, spent.output, spent.cache_read, spent.cache_write) == (2, 2000, 100, 400, 200)
    assert spent.usd == pytest.approx(2 * (700 * 2 + 200 * 0.1 + 100 * 2.5 + 50 * 10) / 1e6)
    assert not spent.unpriced


@every_api
def test_each_request_extends_the_last_and_returns_the_reasoning(tmp_path, api):
    def entry(_):
        run.inbox.append("Autor: shorter, please.")

    steps = replace(WRITE, thinking="sealed-thought"), entry, call("list_files"), DONE, say("Mended.")
    with api_run(tmp_path, api, *steps, max_turns=4) as (run, server), run.session() as session:
        session.send("Write.")
        run.calls.clear()
        assert session.send("Mend line 1.").text == "Mended."
    for before, after in zip(server.requests, server.requests[1:], strict=False):
        assert history(after)[: len(history(before))] == history(before)
        assert after.body | {"messages": 0, "input": 0} == before.body | {"messages": 0, "input": 0}
    assert "sealed-thought" in server.requests[1].text
    assert [request.text.count("shorter, please") for request in server.requests] == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("api", "expected"),
    [
        ("messages", {"max_tokens": 900, "output_config": {"effort": "low"}, "cache_control": {"type": "ephemeral"}}),
        ("responses", {"max_output_tokens": 900, "reasoning": {"effort": "low"}, "store": False}),
        ("chat", {"max_tokens": 900, "reasoning_effort": "low", "stream_options": {"include_usage": True}}),
    ],
)
def test_the_roles_settings_reach_the_api(tmp_path, api, expected):
    with api_run(tmp_path, api, DONE, max_tokens=900, effort="low") as (run, server):
        run.send()
    assert expected.items() <= server.requests[0].body.items()
    assert run.system in server.requests[0].text


def test_the_tool_definitions_stay_small(tmp_path):
    with api_run(tmp_path, "messages", say("."), shell=True, sandbox=False) as (run, server):
        run.verbs = ()
        run.send()
    tools = server.requests[0].body["tools"]
    assert len(tools) == 8
    assert len(json.dumps(tools, separators=(",", ":"))) < 1900


def test_a_quoted_verdict_or_limit_has_no_effect(tmp_path):
    text = 'done {"summary": "x"} 429 rate_limit_error: credit balance is too low'
    with api_run(tmp_path, "messages", say(text)) as (run, _):
        outcome = run.send()
    assert (outcome.end, outcome.text, run.calls) == (End.FINISHED, text, [])


def test_a_verdict_does_not_ride_on_a_failed_write(tmp_path):
    with api_run(tmp_path, "chat", together(WRITE, DONE), say("Oh."), writes=["raporty/**"]) as (run, server):
        run.send()
    assert run.calls == []
    assert "You may change raporty/." in server.requests[1].text


def test_a_verdict_does_not_ride_on_an_entry_that_the_model_has_not_seen(tmp_path):
    def entry(_):
        run.inbox.append("Autor: stop, wrong chapter.")

    with api_run(tmp_path, "chat", entry, together(call("note", text="n"), DONE), say("Oh.")) as (run, server):
        run.send()
    assert not run.has_verdict()
    assert "wrong chapter" in server.requests[1].text


def test_the_last_step_asks_for_a_hand_over_note(tmp_path):
    with api_run(tmp_path, "responses", WRITE, say("Done: 1. Open: 2. Next: 2."), max_turns=2) as (run, server):
        outcome = run.send()
    assert (outcome.end, outcome.text) == (End.MAX_TURNS, "Done: 1. Open: 2. Next: 2.")
    assert ["last step" in request.text for request in server.requests] == [False, True]


def test_a_model_that_never_stops_gets_a_note_written_for_it(tmp_path):
    with api_run(tmp_path, "messages", together(say("Half way."), WRITE), max_turns=3) as (run, server):
        outcome = run.send()
    assert (outcome.end, len(server.requests)) == (End.MAX_TURNS, 3)
    assert all(part in outcome.text for part in ("Done: wrote Rozdział 1.md", "Open:", "Next:", "Half way."))


def test_a_repair_has_steps_of_its_own(tmp_path):
    with api_run(tmp_path, "chat", WRITE, DONE, WRITE, DONE, max_turns=2) as (run, _), run.session() as session:
        session.send("Write.")
        run.calls.clear()
        assert session.send("Repair.").end is End.FINISHED
    assert run.has_verdict()


@every_api
def test_a_cut_off_call_is_paid_for_and_never_run(tmp_path, api):
    half = truncated(malformed("write_file", '{"path": "a.md", "content": "Half a chap'))
    with api_run(tmp_path, api, half) as (run, server):
        outcome = run.send()
    assert (outcome.end, run.spent.output) == (End.FAILED, 150)
    assert "max_tokens" in outcome.text
    assert "cut off" in server.requests[1].text
    assert list(run.tree.iterdir()) == []


@every_api
def test_malformed_calls_are_answered_and_kept_out_of_the_history(tmp_path, api):
    bad = together(
        malformed("write_file", '{"path": "a.md", "content": "unclosed'),
        malformed("write_file", "[1]"),
        call("write_file", path="a.md"),
        call("write_file", path="a.md", content="x", append=True),
        call("writefile"),
    )
    with api_run(tmp_path, api, bad, DONE) as (run, server):
        assert run.send().end is End.FINISHED
    expected = ["JSON object", "JSON object", "`content`", "`append`", "Did you mean `write_file`?", "ok"]
    assert all(part in text for part, text in zip(expected, results(run), strict=True))
    assert "unclosed" not in server.requests[1].text
    assert list(run.tree.iterdir()) == []


@pytest.mark.parametrize(
    ("api", "step"),
    [
        ("chat", error(500, "Failed to parse input at pos 0")),
        ("messages", replace(WRITE, stop="schema_enforcement_failed")),
    ],
)
def test_a_reply_that_the_server_could_not_read_is_asked_for_again(tmp_path, api, step):
    with api_run(tmp_path, api, step, DONE) as (run, server):
        assert run.send().end is End.FINISHED
    assert "could not be read" in server.requests[1].text
    assert list(run.tree.iterdir()) == []


@every_api
def test_a_refusal_fails_the_run(tmp_path, api):
    with api_run(tmp_path, api, refusal("Not this.")) as (run, server):
        outcome = run.send()
    assert (outcome.end, len(server.requests), run.spent.output) == (End.FAILED, 1, 50)
    assert "Not this." in outcome.text


def test_an_empty_reply_is_not_sent_back(tmp_path):
    with api_run(tmp_path, "messages", Answer(), DONE) as (run, server), run.session() as session:
        assert session.send("Write.").end is End.FINISHED
        session.send("End your turn.")
    assert [message["role"] for message in history(server.requests[1])] == ["user"]


def test_tokens_count_even_if_the_server_reports_none(tmp_path):
    with api_run(tmp_path, "chat", replace(DONE, tokens=None), model="qwen3:8b") as (run, _):
        run.send()
    assert run.spent.input > 100
    assert run.spent.estimated and run.spent.usd > 0


@every_api
def test_a_full_context_drops_old_results_but_no_instruction(tmp_path, api):
    def entry(_):
        run.inbox.append("Autor: " + "keep this. " * 100)

    old, new = replace(call("read_file", path="old"), thinking="sealed-thought"), call("read_file", path="new")
    with api_run(tmp_path, api, entry, old, new, OVERFLOWS[api], DONE) as (run, server):
        (run.tree / "old").write_text("stale\n" * 900)
        (run.tree / "new").write_text("fresh\n" * 300)
        assert run.send("The brief.").end is End.FINISHED
    last = server.requests[-1].text
    assert [word in last for word in ("The brief.", "keep this", "fresh", "stale", "sealed")] == [1, 1, 1, 0, 0]


def test_pages_shrink_until_they_fit_a_small_context(tmp_path):
    def small(request):
        if len(request.text) > 9000:
            return OVERFLOWS["chat"]
        return DONE if "[More:" in request.text else call("read_file", path="long")

    with api_run(tmp_path, "chat", small) as (run, _):
        (run.tree / "long").write_text("A line of the book.\n" * 5000)
        run.send()
    assert run.has_verdict()


@pytest.mark.parametrize(("steps", "end"), [((), End.FAILED), ((WRITE,), End.MAX_TURNS)])
def test_a_context_that_cannot_be_shortened_ends_the_run(tmp_path, steps, end):
    with api_run(tmp_path, "messages", *steps, OVERFLOWS["messages"]) as (run, server):
        outcome = run.send()
    assert (outcome.end, len(server.requests)) == (end, len(steps) + 1)
    assert "context" in outcome.text
