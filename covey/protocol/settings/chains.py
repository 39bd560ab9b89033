"""Chains that are named in `covey.yaml`, and the same settings as they are typed on the command line."""

import re
from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import replace

from covey.errors import BadFile, BadInput
from covey.protocol.formats.text import fold, one_line
from covey.protocol.formats.validation import Shape, load
from covey.protocol.formats.yaml_text import ParsedYaml
from covey.protocol.settings.budgets import Cap
from covey.protocol.settings.checks import Patterns
from covey.translation import later


def split_roles(text: str) -> list[str]:
    return re.sub("->|[,→]", " ", text).split()


def parse_cap(text: str, over: Cap) -> Cap:
    """The cap `over`, with the limits that `text` names.

    That is `$5`, `200k tokens` or `12 turns`, or several of them with `;`, `+` or `, ` between.
    """
    for part in re.split(r"[;+]|,\s|(?<=[a-z]),", fold(text)):
        amount, unit, rest = re.split(r"(token|turn|$)s?", part.strip(), maxsplit=1)
        field = f"{unit}s" if unit else "usd"
        try:
            cap = load(Cap, ParsedYaml({field: amount.strip() + rest}, {}, {}), "--budget")
        except BadFile:
            hint = later("Write it as 5 (US dollars), '200k tokens' or '12 turns'.")
            raise BadInput(later("`{typed}` is not a budget.", typed=one_line(text, 40)), hint) from None
        over = replace(over, **{field: getattr(cap, field)})
    return over


class ChainStep(Shape, frozen=True, kw_only=True):
    role: str
    order: str = ""
    expect: Patterns = ()

    @staticmethod
    def shorthand(value: Any) -> dict[str, Any]:
        return {"role": value}


class ChainPlan(Shape, frozen=True, kw_only=True):
    steps: Annotated[tuple[ChainStep, ...], Meta(min_length=1)]
    rounds: Annotated[int, Meta(ge=1)] = 1
    budget: Cap = Cap()

    @staticmethod
    def shorthand(value: Any) -> dict[str, Any]:
        return {"steps": split_roles(value) if isinstance(value, str) else value}
