"""A role's `filing:`: how it may file its tickets."""

from typing import Any

from covey.protocol.formats.text import fold
from covey.protocol.formats.validation import Shape

Allowed = tuple[str, ...] | None
"""Left out, any value is allowed; an empty list allows none."""


class FilingLimits(Shape, frozen=True, kw_only=True):
    states: Allowed = None
    tags: Allowed = None
    priorities: Allowed = None
    groups: Allowed = None
    owners: Allowed = None

    @staticmethod
    def shorthand(value: Any) -> dict[str, Any]:
        if not isinstance(value, str) or fold(value).strip() not in ("off", "no", "false", "none"):
            raise ValueError("expected `off`, or lists such as `{states: [closed], groups: []}`")
        return {name: [] for name in FilingLimits.__struct_fields__}

    @property
    def allows_nothing(self) -> bool:
        return all(getattr(self, name) == () for name in self.__struct_fields__)
