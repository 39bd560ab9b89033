"""Token counts as Anthropic reports them, through its API and through Claude Code alike."""

from collections.abc import Mapping
from typing import Any

from covey.protocol.team.usage import Usage


def usage_from(counts: Mapping[str, Any], requests: int = 0) -> Usage:
    """Anthropic's `input_tokens` leaves out cached tokens. covey's `input` includes them."""
    cache_read = counts.get("cache_read_input_tokens", 0)
    cache_write = counts.get("cache_creation_input_tokens", 0)
    by_lifetime = counts.get("cache_creation") or {}
    return Usage(
        requests=requests,
        input=counts.get("input_tokens", 0) + cache_read + cache_write,
        output=counts.get("output_tokens", 0),
        cache_read=cache_read,
        cache_write=cache_write,
        cache_write_hour=min(cache_write, by_lifetime.get("ephemeral_1h_input_tokens") or 0),
    )
