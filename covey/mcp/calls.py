"""What all tool calls share: checked arguments and a bounded wait."""

from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec

from covey.errors import BadInput

T = TypeVar("T")

WAIT_SECONDS = 45
"""Clients commonly give up on a call after a minute."""


def bounded(seconds: int) -> int:
    return max(0, min(seconds, WAIT_SECONDS))


def read_arguments(name: str, arguments: Mapping[str, Any], shape: type[T]) -> T:
    given = {key: value for key, value in arguments.items() if value is not None}
    try:
        return msgspec.convert(given, shape, strict=False)
    except msgspec.ValidationError as error:
        raise BadInput(f"Wrong arguments for `{name}`: {error}") from None
