"""A model on the user's own server is free; any other keeps its price."""

import pytest

from covey.protocol.settings.role import parse_role
from covey.teams.choose_runtimes import Wish, choose, needs_zero_price
from tests.support.runs import make_role

PATH = "roles/writer.md"
SHIPPED = {PATH: "---\nruntime: claude-code\n---\nWrite.\n"}
LOCAL = Wish(model="qwen3:8b", base_url="http://localhost:11434/v1")


def price(files):
    return parse_role(PATH, files[PATH].encode()).price


@pytest.mark.parametrize(
    ("url", "model", "is_free"),
    [
        ("http://localhost:11434/v1", "qwen3:8b", True),
        ("http://[::1]:8080", "gpt-oss-20b", True),
        ("http://192.168.1.7:8000/v1", "llama3", True),
        ("https://openrouter.ai/api/v1", "qwen/qwen3", False),
        ("http://localhost.example.org/v1", "llama3", False),
        ("http://localhost:4000", "anthropic/claude-sonnet-5-7", False),
    ],
)
def test_only_a_local_server_with_a_model_of_its_own_is_free(url, model, is_free):
    files = choose(Wish(model=model, base_url=url), {}).applied_to(SHIPPED)
    assert ("price: 0\n" in files[PATH]) == is_free
    assert needs_zero_price(make_role(runtime="openai", model=model, base_url=url)) == is_free
    assert not needs_zero_price(make_role(runtime="openai", model=model, base_url=url, price=1))


@pytest.mark.parametrize("wish", [Wish(runtime="anthropic"), Wish(model="gpt-6.2-sol", base_url=LOCAL.base_url)])
def test_a_role_that_moves_to_a_paid_model_loses_its_zero_price(wish):
    local = choose(LOCAL, {}).applied_to(SHIPPED)
    assert price(local).is_free and price(choose(wish, {}).applied_to(local)) is None
