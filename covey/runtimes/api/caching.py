"""The marks that ask a provider to cache a prompt. Most providers cache without any."""

import re

from covey.runtimes.api.conversation import Json, Request
from covey.runtimes.api.endpoint import Endpoint

CACHED = {"type": "ephemeral"}
_CACHED_FOR_AN_HOUR = CACHED | {"ttl": "1h"}
"""The usual five minutes are over before a role's next turn in a chain."""


def claude_system_mark(request: Request) -> Json:
    return {"cache_control": _CACHED_FOR_AN_HOUR if request.tools else CACHED}


def system_mark(endpoint: Endpoint, request: Request) -> Json:
    """On OpenAI's two APIs, the mark that keeps the system text for the role's next turn, if one is needed."""
    if endpoint.is_claude:
        return claude_system_mark(request)
    version = re.match(r"gpt-(\d+)(?:\.(\d+))?", endpoint.settings.model)
    if endpoint.is_like_openai and version and (int(version[1]), int(version[2] or 0)) >= (5, 6):
        return {"prompt_cache_breakpoint": {"mode": "explicit"}}  # older models refuse it
    return {}
