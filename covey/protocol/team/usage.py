"""What a run used."""

from covey.protocol.formats import local
from covey.protocol.formats.validation import Shape
from covey.translation import _, pgettext


class Usage(Shape, frozen=True, kw_only=True):
    """`input` includes the cached tokens. `usd` is the priced part; `unpriced` says that there is more."""

    requests: int = 0
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_hour: int = 0
    """The part of `cache_write` that is kept for an hour. It serves to price one request, and a sum leaves it out."""
    usd: float = 0.0
    unpriced: bool = False
    estimated: bool = False
    """Some of `usd` rests on an assumed price, or on tokens that nobody counted."""

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            requests=self.requests + other.requests,
            input=self.input + other.input,
            output=self.output + other.output,
            cache_read=self.cache_read + other.cache_read,
            cache_write=self.cache_write + other.cache_write,
            usd=round(self.usd + other.usd, 6),
            unpriced=self.unpriced or other.unpriced,
            estimated=self.estimated or other.estimated,
        )

    @property
    def tokens(self) -> int:
        return self.input + self.output

    def cost(self) -> str:
        money = local.dollars(self.usd, 4 if 0 < self.usd < 0.01 else 2)
        if self.estimated and self.usd:
            money = _("{money} estimated").format(money=money)
        if self.unpriced:
            return _("{money} + unknown").format(money=money) if self.usd else pgettext("cost", "unknown")
        return money
