import pytest

from covey.protocol.team.usage import Usage
from covey.runtimes.prices import priced

USED = Usage(requests=1, input=13_000, output=500)


@pytest.mark.parametrize("provider", ["anthropic", "https://api.anthropic.com"])
def test_a_known_model_is_priced_by_provider_or_address(provider):
    usage = priced(USED, "claude-sonnet-5-6", provider)
    assert usage.usd == pytest.approx(13_000 * 2e-6 + 500 * 10e-6)
    assert (usage.tokens, usage.requests, usage.unpriced) == (13_500, 1, False)


def test_cached_tokens_are_cheaper():
    cached = Usage(input=13_000, output=500, cache_read=12_000)
    assert 0 < priced(cached, "gpt-6.2-sol", "openai").usd < priced(USED, "gpt-6.2-sol", "openai").usd / 2


@pytest.mark.parametrize(
    ("usage", "model", "provider"),
    [
        (USED, "no-such-model", "openai"),
        (USED, "gpt-6.2-sol", "no-such-provider"),
        (Usage(input=10, cache_read=500), "gpt-6.2-sol", "openai"),
    ],
)
def test_an_unknown_price_is_never_zero(usage, model, provider):
    found = priced(usage, model, provider)
    assert found.estimated and found.usd > 0 and found.cost().endswith(" estimated")
