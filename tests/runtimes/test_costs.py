"""What a request is charged: the reported cost, the role's price, the listed one or the assumed one."""

from dataclasses import replace

import pytest

from covey.errors import BadFile
from covey.protocol.settings.config import parse_config
from covey.protocol.team.usage import Usage
from covey.runtimes import prices
from covey.runtimes.api.reported import reported_cost
from covey.runtimes.contract import End
from covey.runtimes.headless import session
from tests.support import model_wire, programs
from tests.support.api_roles import APIS, api_run
from tests.support.model_server import Broken, ModelServer, call, say, using
from tests.support.runs import make_role, open_run

DONE = call("done", summary="Finished")
MILLION = Usage(input=1_000_000, output=100_000, cache_read=500_000)


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("settings", [{}, {"model": "vendor/unlisted", "price": 0}])
def test_a_reported_cost_is_used(tmp_path, api, settings):
    with api_run(tmp_path, api, using(DONE, more={"cost": 6}), **settings) as (run, _):
        run.send()
    assert run.spent.cost() == "$6.00"


@pytest.mark.parametrize(
    "cost", [-1, True, "much", "nan", "inf", 10**400, None, {}, [1]], ids=lambda cost: str(cost)[:9]
)
def test_a_cost_that_is_no_amount_is_passed_over(cost):
    assert reported_cost({"cost": cost}) is None


def test_a_gateways_fee_is_not_taken_for_the_whole_cost():
    assert reported_cost({"cost": 0.5, "is_byok": True, "cost_details": {"upstream_inference_cost": 10}}) == 10.5
    assert reported_cost({"cost": 0, "is_byok": True}) is None
    assert reported_cost({"cost": 10, "is_byok": False, "cost_details": {"upstream_inference_cost": 10}}) == 10


@pytest.mark.parametrize(
    ("settings", "cost"),
    [
        ({}, "$10.50 estimated"),
        ({"price": 0}, "$0.00"),
        ({"price": "$2"}, "$2.20"),
        ({"price": {"input": 2, "output": 10, "cache_read": 0.2}}, "$2.10"),
        ({"price": 1, "model": "gpt-6.2-sol"}, "$1.10"),
    ],
)
def test_a_roles_price_replaces_the_assumed_and_the_listed_one(settings, cost):
    role = make_role(**{"runtime": "openai", "model": "unlisted"} | settings)
    assert prices.charged(MILLION, role).cost() == cost
    assert bool(prices.assumption(role)) == (not settings)


def test_a_fallback_and_triage_have_prices_of_their_own():
    model = {"runtime": "openai", "model": "unlisted"}
    assert prices.charged(MILLION, make_role(**model, price=0, fallback=model).on_fallback()).estimated
    assert prices.charged(MILLION, make_role(**model, fallback=model | {"price": 1}).on_fallback()).cost() == "$1.10"
    triage = parse_config(b"format: 1\ntriage: {model: unlisted, price: 1}\n").triage
    assert prices.charged(MILLION, triage.runtime_settings).cost() == "$1.10"


@pytest.mark.parametrize("settings", [{"price": -1}, {"price": "free"}, {"price": {"input": 1}}, {"prices": 1}])
def test_a_price_that_cannot_be_read_is_refused(settings):
    with pytest.raises(BadFile, match="price"):
        make_role(runtime="openai", model="unlisted", **settings)


def test_a_server_that_counts_nothing_is_charged_by_length_unless_it_is_free(tmp_path):
    for price, is_paid in ((1, True), (0, False)):
        with api_run(tmp_path, "chat", replace(say("x" * 30_000), tokens=None), price=price) as (run, _):
            run.send()
        assert (run.spent.output, run.spent.usd > 0, run.spent.estimated) == (10_000, is_paid, is_paid)


@pytest.mark.heavy
@pytest.mark.parametrize("program", programs.PROGRAMS.values(), ids=programs.PROGRAMS)
@pytest.mark.parametrize(
    "step",
    [using(say("Hi."), input=0, output=0, cache_read=0, cache_write=0), Broken(hang=True), Broken()],
    ids=["uncounted", "halted", "broken"],
)
def test_a_coding_programs_request_that_nobody_counted_is_not_free(tmp_path, tools, program, step):
    programs.install(tools)
    with ModelServer(step, say("Hi.")) as server, open_run(tmp_path, **programs.settings(program, server)) as run:
        if step == Broken(hang=True):
            run.halt_when = lambda: bool(server.requests)
        run.send()
    assert run.spent.usd > 0 and run.spent.estimated


@pytest.mark.heavy
def test_codex_keeps_to_its_limits_on_a_server_that_leaves_usage_out(tmp_path, tools, monkeypatch):
    def without_usage(answer, request):
        whole, events = model_wire.responses(answer, request)
        del whole["usage"]
        return whole, events

    programs.install(tools)
    codex = programs.PROGRAMS["codex"]
    monkeypatch.setitem(model_wire.WIRES, "/v1/responses", without_usage)
    monkeypatch.setattr(session, "_REPORT_SECONDS", 0.3)
    with (
        ModelServer(codex.write("one.md", "text\n")) as server,
        open_run(tmp_path, **programs.settings(codex, server), max_turns=2) as run,
    ):
        assert run.send().end is End.MAX_TURNS
    assert run.spent.requests == 2 and run.spent.usd > 0 and run.spent.estimated
