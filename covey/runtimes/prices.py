"""What tokens cost: the role's `price:`, else genai-prices' own list, else an assumed price. Nothing is fetched."""

from contextlib import suppress

from msgspec.structs import replace

from covey.protocol.settings.price import ASSUMED
from covey.protocol.settings.role import RuntimeSettings
from covey.protocol.settings.runtimes import RUNTIMES
from covey.protocol.team.usage import Usage

CHARACTERS_PER_TOKEN = 3
_LONG_REPLY = 32_000


def _listed(usage: Usage, model: str, provider: str) -> float | None:
    """`provider` is an id such as `openai`, or an API's address."""
    import genai_prices

    with suppress(LookupError, ValueError):  # an unknown model, or counts that contradict each other
        tokens = genai_prices.Usage(
            input_tokens=usage.input,
            output_tokens=usage.output,
            cache_read_tokens=usage.cache_read,
            cache_write_tokens=usage.cache_write,
            cache_write_1h_tokens=usage.cache_write_hour,
        )
        if "://" in provider:
            return float(genai_prices.calc_price(tokens, model, provider_api_url=provider).total_price)
        return float(genai_prices.calc_price(tokens, model, provider_id=provider).total_price)
    return None


def priced(usage: Usage, model: str, *providers: str) -> Usage:
    """`usage` at the price of the first provider that lists the model, or else at the assumed price.

    Give one request at a time: some models charge more for a long prompt.
    """
    for provider in filter(None, providers):
        usd = _listed(usage, model, provider)
        if usd is not None:
            return replace(usage, usd=usd)
    return replace(usage, usd=ASSUMED.of(usage), estimated=True)


def charged(usage: Usage, settings: RuntimeSettings, url: str = "") -> Usage:
    """`usage` with what it costs under these settings. `url` is where the request went, if not to `base_url`."""
    if settings.price:
        return replace(usage, usd=settings.price.of(usage), estimated=usage.estimated and not settings.price.is_free)
    # A host with no price list of its own is taken for a gateway to the vendor.
    vendor = RUNTIMES[settings.runtime].vendor
    return priced(usage, settings.model, url or settings.base_url, vendor.name if vendor else "")


def assumption(settings: RuntimeSettings) -> str:
    """A warning if this model's tokens count at the assumed price, or else an empty text."""
    if not (settings.uses_key and settings.model and charged(Usage(input=1), settings).estimated):
        return ""
    return (
        f"no price is known for `{settings.model}`. Unless its server reports a cost, it counts at an estimated "
        f"${ASSUMED.input:g} a million input tokens and ${ASSUMED.output:g} a million output tokens."
    )


def from_length(read: int, written: int) -> Usage:
    """For a request whose tokens nobody counted: an estimate from the characters that the model read and wrote."""
    return Usage(input=read // CHARACTERS_PER_TOKEN, output=written // CHARACTERS_PER_TOKEN, estimated=True)


def at_most(read: int, max_tokens: int | None) -> Usage:
    """The most that a request of `read` characters can use: nothing is cached, and the reply has full length."""
    return replace(from_length(read, 0), requests=1, output=max_tokens or _LONG_REPLY)
