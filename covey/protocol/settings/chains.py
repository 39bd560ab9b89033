"""Chains that are named in `covey.yaml`."""

from typing import Annotated, Any

from msgspec import Meta

from covey.protocol.settings.budgets import Cap
from covey.protocol.shapes import Shape


class Step(Shape, frozen=True, kw_only=True):
    role: str
    order: str = ""
    expect: tuple[str, ...] = ()

    @staticmethod
    def shorthand(value: Any) -> dict[str, Any]:
        return {"role": value}


class ChainPlan(Shape, frozen=True, kw_only=True):
    steps: Annotated[tuple[Step, ...], Meta(min_length=1)]
    rounds: Annotated[int, Meta(ge=1)] = 1
    budget: Cap = Cap()

    @staticmethod
    def shorthand(value: Any) -> dict[str, Any]:
        return {"steps": [name.strip() for name in value.split(",")] if isinstance(value, str) else value}
