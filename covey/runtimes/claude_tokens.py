"""The tokens that Claude Code reports only in its session's totals."""

from collections.abc import Mapping
from typing import Any

from covey.protocol.team.usage import Usage

_READ = "cacheReadInputTokens"
_WRITTEN = "cacheCreationInputTokens"


def uncounted(by_model: Mapping[str, Any], counted: Usage) -> Usage:
    """What the totals in a result's `modelUsage` hold beyond `counted`."""

    def missing(known: int, *names: str) -> int:
        return max(0, int(sum(model.get(name, 0) for model in by_model.values() for name in names)) - known)

    return Usage(
        input=missing(counted.input, "inputTokens", _READ, _WRITTEN),
        output=missing(counted.output, "outputTokens"),
        cache_read=missing(counted.cache_read, _READ),
        cache_write=missing(counted.cache_write, _WRITTEN),
    )
