"""Only a model that can run at home is taken to be free."""

import pytest

from covey.protocol.settings.role import Runtime, RuntimeSettings
from covey.teams.choose_runtimes import needs_zero_price


def local(**settings):
    return RuntimeSettings(runtime=Runtime.CLAUDE_CODE, base_url="http://localhost:4000", **settings)


@pytest.mark.parametrize("model", ["qwen3:8b", "gpt-oss:20b", "olmo2", "llama3.3"])
def test_an_open_model_on_a_local_server_is_free(model):
    assert needs_zero_price(local(model=model))


@pytest.mark.parametrize("model", ["", "sonnet", "opusplan", "o3", "openai/o4-mini", "codex-mini-latest", "gpt-6-sol"])
def test_a_local_gateway_to_a_sold_model_is_not(model):
    assert not needs_zero_price(local(model=model))


def test_nor_is_a_local_server_that_wants_a_key():
    assert not needs_zero_price(local(model="deepseek-chat", api_key_env="GATEWAY_KEY"))
