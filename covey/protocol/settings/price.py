"""What a model's tokens cost, in US dollars a million."""

from typing import Any

from covey.protocol.formats.validation import Money, Shape
from covey.protocol.team.usage import Usage

_HOUR_FACTOR = 2
"""Anthropic charges twice the price of input to cache it for an hour."""


class Price(Shape, frozen=True, kw_only=True):
    """Cached tokens cost as much as other input, unless they have a price of their own."""

    input: Money
    output: Money
    cache_read: Money | None = None
    cache_write: Money | None = None

    @staticmethod
    def shorthand(value: Any) -> dict[str, Any]:
        return {"input": value, "output": value}

    @property
    def is_free(self) -> bool:
        return not (self.input or self.output or self.cache_read or self.cache_write)

    def of(self, usage: Usage) -> float:
        fresh = max(0, usage.input - usage.cache_read - usage.cache_write)
        read = self.input if self.cache_read is None else self.cache_read
        write = self.input if self.cache_write is None else self.cache_write
        total = fresh * self.input + usage.cache_read * read + usage.cache_write * write + usage.output * self.output
        if self.cache_write is not None:
            total += usage.cache_write_hour * max(0.0, _HOUR_FACTOR * self.input - write)
        return total / 1_000_000


ASSUMED = Price(input=10.0, output=50.0, cache_read=1.0, cache_write=12.5)
"""For a model whose price nobody knows. It is high, so that a cap stops such a model early rather than late."""
