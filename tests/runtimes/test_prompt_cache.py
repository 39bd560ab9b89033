"""The provider keeps a role's instructions from one turn to its next."""

from dataclasses import replace

import pytest

from covey.protocol.settings.price import Price
from covey.runtimes.anthropic_usage import usage_from
from covey.runtimes.api import driver, endpoint
from covey.runtimes.prices import priced
from tests.support.api_roles import api_run
from tests.support.model_server import say


def first_request(tmp_path, api, **settings):
    with api_run(tmp_path, api, say("."), **settings) as (run, server):
        run.send()
    return server.requests[0].body


def test_anthropic_keeps_the_system_text_for_an_hour(tmp_path):
    assert first_request(tmp_path, "messages")["system"][-1]["cache_control"] == {"type": "ephemeral", "ttl": "1h"}


def test_an_hour_in_the_cache_costs_twice_the_input():
    counts = {"cache_creation_input_tokens": 10_000, "cache_creation": {"ephemeral_1h_input_tokens": 10_000}}
    plain = priced(usage_from({"input_tokens": 10_000}), "claude-sonnet-5-6", "anthropic")
    assert priced(usage_from(counts), "claude-sonnet-5-6", "anthropic").usd == pytest.approx(2 * plain.usd)
    assert Price(input=100.0, output=0.0, cache_write=125.0).of(usage_from(counts)) == pytest.approx(2)


@pytest.mark.parametrize(("api", "field"), [("responses", "input"), ("chat", "messages")])
def test_openai_gets_a_breakpoint_only_where_it_takes_one(tmp_path, monkeypatch, api, field):
    assert "breakpoint" not in str(first_request(tmp_path, api))
    monkeypatch.setattr(driver, "locate", lambda *given: replace(endpoint.locate(*given), official=True))
    assert "breakpoint" not in str(first_request(tmp_path, api, model="gpt-5.5"))
    body = first_request(tmp_path, api)
    assert body[field][0]["content"][0]["prompt_cache_breakpoint"] == {"mode": "explicit"}
    assert str(body).count("You are the writer.") == 1
