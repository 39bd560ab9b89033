"""Caps on spending."""

from typing import Annotated, Any

from msgspec import Meta

from covey.protocol.formats.validation import Money, Shape

Count = Annotated[int, Meta(ge=0)]
SPENDING = ("budget", "budgets", "limit", "cap", "cost", "usd", "token", "turn", "run", "day", "dispatch")
"""An unknown key with one of these words was probably meant as a cap."""


class Cap(Shape, frozen=True, kw_only=True):
    """Limits on one run, day, dispatch or chain. A field that is left out keeps its default."""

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
    """How many tasks roles may give each other before they ask the author. Each task from outside starts a count."""


class RoleBudget(Shape, frozen=True, kw_only=True):
    run: Cap = Cap()
    day: Cap = Cap()
