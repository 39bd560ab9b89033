"""Counting what an agent uses, from whatever it reports."""

from collections.abc import Callable
from typing import Any

import msgspec
from msgspec.structs import replace

from covey.protocol.settings.agents import KnownAgent, Totals
from covey.protocol.settings.role import Role
from covey.protocol.team.usage import Usage
from covey.runtimes import prices

_COUNTS = ("input", "output", "cache_read", "cache_write")


class _ReportedTokens(msgspec.Struct, rename="camel"):
    total_tokens: int
    output_tokens: int | None = None
    input_tokens: int | None = None
    thought_tokens: int | None = None
    cached_read_tokens: int | None = None
    cached_write_tokens: int | None = None


def _minus(usage: Usage, other: Usage) -> Usage:
    counts = {name: getattr(usage, name) - getattr(other, name) for name in _COUNTS}
    return replace(usage, **counts, usd=usage.usd - other.usd)


class AgentMeter:
    """Tokens are spent as soon as they are known, so that caps hold. The totals of a prompt then correct them."""

    def __init__(self, agent: KnownAgent, role: Role, spend: Callable[[Usage], None]) -> None:
        self._agent = agent
        self._role = role
        self._spend = spend
        self._earlier = Usage()
        """What the prompts before this one used."""
        self._now = Usage()
        self._is_exact = False
        """Whether this prompt's requests were reported one by one."""
        self._reported_usd = 0.0

    def _add(self, usage: Usage) -> None:
        self._now += usage
        self._spend(usage)

    def _read(self, reported: Any) -> Usage | None:
        try:
            tokens = msgspec.convert(reported, _ReportedTokens)
        except msgspec.ValidationError:
            return None
        output = tokens.output_tokens or 0
        cached = Usage(cache_read=tokens.cached_read_tokens or 0, cache_write=tokens.cached_write_tokens or 0)
        thoughts = (tokens.thought_tokens or 0) if self._agent.counts_thoughts_apart else 0
        # OpenCode leaves the cached tokens out of the input, and Gemini CLI leaves thoughts out of the total.
        read = max(tokens.input_tokens or 0, tokens.total_tokens - output - thoughts, 0)
        return replace(cached, input=read, output=max(output + thoughts, 0))

    @property
    def _has_price(self) -> bool:
        """Whether tokens tell the cost. They do not on a subscription, or where some go unreported."""
        role = self._role
        is_billed = bool(role.api_key_env and (role.base_url or self._agent.price_list))
        return (bool(role.price) or is_billed) and self._agent.totals is not Totals.LAST_REQUEST

    def _priced(self, usage: Usage, requests: int = 1) -> Usage:
        if not self._has_price or self._reported_usd:
            return usage
        # Some models charge more for a long request, so the average one is priced.
        average = Usage(**{name: getattr(usage, name) // requests for name in _COUNTS})
        role = self._role
        if role.price:
            return prices.charged(usage, role)
        one = prices.priced(average, role.model, role.base_url, self._agent.price_list)
        return replace(usage, usd=one.usd * requests, estimated=one.estimated)

    def on_request(self) -> None:
        self._add(Usage(requests=1))

    def on_tokens(self, reported: Any) -> None:
        """What one request used."""
        usage = self._read(reported)
        if usage:
            self._is_exact = True
            self._add(self._priced(usage))

    def on_context(self, tokens: int) -> None:
        """A request of about this size. It counts as input until the totals come."""
        self._add(self._priced(Usage(requests=1, input=tokens)))

    def on_cost(self, usd: float) -> None:
        """The session's cost so far, by the agent's own account. Zero says only that it knows no price."""
        if usd > self._reported_usd:
            self._reported_usd = usd
            self._add(Usage(usd=usd - self._earlier.usd - self._now.usd))

    def on_end(self, reported: Any) -> None:
        """A prompt has ended, with these totals or with none."""
        totals = None if self._is_exact else self._read(reported)
        if totals and self._agent.totals is Totals.SESSION:
            totals = _minus(totals, replace(self._earlier, usd=0.0))
        if totals and min(getattr(totals, name) for name in _COUNTS) >= 0:
            correction = _minus(self._priced(totals, max(self._now.requests, 1)), self._now)
            self._add(replace(correction, usd=0.0) if self._reported_usd else correction)
        elif self._has_price and self._now.tokens and not self._is_exact:
            self._add(Usage(estimated=True))
        is_free = self._role.price is not None and self._role.price.is_free
        is_known = is_free or self._reported_usd or (self._has_price and self._now.tokens)
        if self._now.requests and not is_known:
            self._add(Usage(unpriced=True))
        self._earlier += self._now
        self._now = Usage()
        self._is_exact = False
