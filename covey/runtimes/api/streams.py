"""Reading a reply's events, whichever SDK asked for it."""

import json
import re
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Any

from covey.runtimes.api.conversation import Json
from covey.runtimes.api.faults import Fault

if TYPE_CHECKING:
    import anthropic
    import openai

WHOLE = "covey.whole"
"""The type of the only event of a reply that was not streamed. The reply is its `body`."""


def _without_error(event: object) -> Json:
    if not isinstance(event, dict) or event.get("error") or "error" in (event.get("type"), event.get("object")):
        raise Fault(event or "the answer was empty")
    return event


async def events(stream: "openai.AsyncStream[Any] | anthropic.AsyncStream[Any]") -> AsyncIterator[Json]:
    """Raises `Fault` for an error that came with the status 200, be it in the stream or in place of it."""
    response = stream.response
    if "event-stream" not in response.headers.get("content-type", ""):
        await response.aread()
        if not re.search(r"^data:", response.text, re.MULTILINE):
            try:
                body = json.loads(response.text)
            except ValueError:
                body = response.text
            yield {"type": WHOLE, "body": _without_error(body)}
            return
    async for item in stream:
        yield _without_error(item if isinstance(item, list) else item.to_dict(warnings=False))
