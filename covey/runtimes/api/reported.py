"""The cost that a server names in a reply's `usage`, as OpenRouter does."""

import math
from contextlib import suppress

from covey.runtimes.api.conversation import Json


def _dollars(value: object) -> float | None:
    if isinstance(value, int | float | str) and not isinstance(value, bool):
        with suppress(ValueError, OverflowError):
            if math.isfinite(float(value)) and float(value) >= 0:
                return float(value)
    return None


def reported_cost(usage: Json) -> float | None:
    cost = _dollars(usage.get("cost"))
    match usage:
        # With the user's own key for the model's vendor, `cost` is only the gateway's fee.
        case {"is_byok": True, "cost_details": {"upstream_inference_cost": value}} if cost is not None:
            upstream = _dollars(value)
            return None if upstream is None else cost + upstream
        case {"is_byok": True}:
            return None
    return cost
