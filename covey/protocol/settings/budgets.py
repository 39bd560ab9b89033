"""Caps on spending."""

from typing import Annotated, Any

from msgspec import Meta

from covey.protocol.formats.validation import Money, Shape

Count = Annotated[int, Meta(ge=0)]
SPENDING = ("budget", "budgets", "limit", "cap", "cost", "usd", "token", "turn", "run", "day", "dispatch")
"""Words of a key that is meant as a cap."""


class Cap(Shape, frozen=True, kw_only=True):
    """Limits on one span of work. A field that is left out keeps its default."""

    usd: Money | None = None
    tokens: Count | None = None
    turns: Count | None = None

    @staticmethod
    def shorthand(value: Any) -> dict[str, Any]:
        return {"usd": value}


class Budgets(Shape, frozen=True, kw_only=True):
    run: Cap = Cap()
    day: Cap = Cap()
    dispatch: Cap = Cap()
    handovers: Count = 30
    """How many tasks roles may give each other, from one that a person or an event started, before they ask."""


class RoleBudget(Shape, frozen=True, kw_only=True):
    run: Cap = Cap()
    day: Cap = Cap()
