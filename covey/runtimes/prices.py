"""What tokens cost, from the price list that genai-prices ships. Nothing is fetched."""

from msgspec.structs import replace

from covey.protocol.usage import Usage


def priced(usage: Usage, model: str, provider: str) -> Usage:
    """`usage` with its price, or marked as unpriced. `provider` is an id such as `openai`, or an API's address.

    Give one request at a time: some models charge more for a long prompt.
    """
    import genai_prices

    try:
        tokens = genai_prices.Usage(
            input_tokens=usage.input,
            output_tokens=usage.output,
            cache_read_tokens=usage.cache_read,
            cache_write_tokens=usage.cache_write,
        )
        if "://" in provider:
            price = genai_prices.calc_price(tokens, model, provider_api_url=provider)
        else:
            price = genai_prices.calc_price(tokens, model, provider_id=provider)
    except (LookupError, ValueError):  # an unknown model, or counts that contradict each other
        return replace(usage, unpriced=True)
    return replace(usage, usd=float(price.total_price))
