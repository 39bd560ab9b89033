"""A conversation with a model, in no vendor's terms."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any, Protocol

import msgspec

from covey.protocol.team.usage import Usage
from covey.runtimes.api.media import Media
from covey.runtimes.contract import Tool

Json = dict[str, Any]


@dataclass(frozen=True)
class Call:
    id: str
    name: str
    raw: str
    attached: Json = field(default_factory=dict, compare=False)
    """What the server added to the call, such as Gemini's signature. It goes back with the call."""

    @cached_property
    def arguments(self) -> Json | None:
        """`None` if the model did not write a JSON object."""
        try:
            return msgspec.json.decode(self.raw.strip() or "{}", type=Json)
        except (ValueError, RecursionError):
            return None

    @property
    def replayed(self) -> str:
        """Servers parse the history, and would refuse it for one malformed call."""
        return self.raw if self.arguments else "{}"


@dataclass(frozen=True)
class ToolResult:
    text: str
    failed: bool = False
    repeatable: bool = False
    """The model can get this text again, so it may be dropped when the context is full."""
    media: Media | None = None


class StopReason(StrEnum):
    COMPLETE = "complete"
    TRUNCATED = "cut off"
    REFUSED = "a refusal"
    GARBLED = "unreadable"


@dataclass(frozen=True)
class ModelReply:
    text: str = ""
    calls: tuple[Call, ...] = ()
    stop: StopReason = StopReason.COMPLETE
    native: Sequence[Json] = ()
    """The answer as the API wants it back, with its signed reasoning."""
    lasting: Sequence[Json] = ()
    """What takes the place of `native` once the history before it has changed: the part that servers insist on."""


@dataclass(frozen=True)
class ModelStep:
    answer: ModelReply
    results: tuple[ToolResult, ...] = ()

    def pairs(self) -> list[tuple[Call, ToolResult]]:
        return list(zip(self.answer.calls, self.results, strict=True))


History = list[str | ModelStep]
"""What the model was told, and what it did."""


@dataclass(frozen=True)
class Request:
    system: str
    history: History
    tools: Sequence[Tool] = ()
    max_tokens: int | None = None
    effort: str = ""

    @property
    def characters(self) -> int:
        """About how long it is, with each image or PDF as the text that would cost as much."""
        results = [result for part in self.history if isinstance(part, ModelStep) for result in part.results]
        return len(repr(self)) + sum(result.media.characters for result in results if result.media)

    @property
    def cache_key(self) -> str:
        return "covey-" + hashlib.sha256(self.system.encode(errors="replace")).hexdigest()[:24]


@dataclass
class RequestMeter:
    """What a request has used so far. It outlives a request that breaks off."""

    usage: Usage = field(default_factory=Usage)
    final: bool = False
    cost: float | None = None
    """What the server says it charges."""
    written: int = 0
    """The characters that the model has sent."""


class Wire(Protocol):
    """One API."""

    async def answer(self, request: Request, meter: RequestMeter) -> ModelReply:
        """Raises `faults.Fault`, or whatever the SDK raises."""

    async def close(self) -> None: ...


def given(**values: Any) -> Json:
    """Only the parameters that have a value: servers differ in what they make of an empty one."""
    return {name: value for name, value in values.items() if value}
