"""Anthropic's Messages API."""

import json

import anthropic

from covey.runtimes.anthropic_usage import usage_from
from covey.runtimes.api import caching, streams
from covey.runtimes.api.conversation import (
    Call,
    History,
    Json,
    ModelReply,
    ModelStep,
    Request,
    RequestMeter,
    StopReason,
    ToolResult,
    given,
)
from covey.runtimes.api.endpoint import Endpoint
from covey.runtimes.api.extras import Extras
from covey.runtimes.api.faults import Fault
from covey.runtimes.api.media import PDF
from covey.runtimes.api.reported import reported_cost

_MAX_TOKENS = 32_000
_OWN_FIELDS = ("type", "text", "id", "name", "input", "thinking", "signature", "data")
_STOPS = {
    "max_tokens": StopReason.TRUNCATED,
    "model_context_window_exceeded": StopReason.TRUNCATED,
    "refusal": StopReason.REFUSED,
    "schema_enforcement_failed": StopReason.GARBLED,
}


def _text(text: str) -> list[Json]:
    return [{"type": "text", "text": text}] if text.strip() else []  # the API refuses a blank block


def _use(call: Call) -> Json:
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments or {}}


def _content(result: ToolResult) -> str | list[Json]:
    media = result.media
    if media is None:
        return result.text
    source = {"type": "base64", "media_type": media.type, "data": media.encoded}
    return [*_text(result.text), {"type": "document" if media.type == PDF else "image", "source": source}]


def _replayed(block: Json, extras: Extras) -> Json:
    return {name: value for name, value in block.items() if name in _OWN_FIELDS or extras.sends(name)}


def _messages(history: History, extras: Extras) -> list[Json]:
    messages: list[Json] = []

    def add(role: str, blocks: list[Json]) -> None:
        if messages and messages[-1]["role"] == role:
            messages[-1]["content"] += blocks
        elif blocks:
            messages.append({"role": role, "content": blocks})

    for part in history:
        if not isinstance(part, ModelStep):
            add("user", _text(part))
            continue
        answer = part.answer
        native = [_replayed(block, extras) for block in answer.native]
        add("assistant", native or [*_text(answer.text), *map(_use, answer.calls)])
        for call, result in part.pairs():
            block = {"type": "tool_result", "tool_use_id": call.id, "is_error": result.failed}
            add("user", [block | {"content": _content(result)}])
    return messages


def _answer(blocks: list[Json], end: Json) -> ModelReply:
    native: list[Json] = []
    calls = []
    for block in blocks:
        whole = {name: value for name, value in block.items() if value is not None and name != "partial_json"}
        if block["type"] == "tool_use":
            raw = block.get("partial_json") or json.dumps(block.get("input") or {})
            calls.append(Call(block["id"], block["name"], raw))
            whole |= _use(calls[-1])
        if block["type"] != "text" or _text(block["text"]):
            native.append(whole)
    text = "".join(block["text"] for block in blocks if block["type"] == "text")
    text = text or (end.get("stop_details") or {}).get("explanation") or ""
    return ModelReply(text, tuple(calls), _STOPS.get(end["stop_reason"], StopReason.COMPLETE), native)


def _extend(block: Json, delta: Json, meter: RequestMeter) -> None:
    for name, value in delta.items():
        if name == "citation":
            block["citations"] = [*(block.get("citations") or ()), value]
        elif name != "type" and isinstance(value, str):
            block[name] = (block.get(name) or "") + value
            meter.written += len(value)


def _count(meter: RequestMeter, first: Json, last: Json) -> None:
    meter.usage = usage_from(first | given(**last))
    meter.final = True
    meter.cost = reported_cost(last)


class Messages:
    def __init__(self, endpoint: Endpoint, extras: Extras) -> None:
        self._model = endpoint.settings.model
        self._extras = extras
        self._client = anthropic.AsyncAnthropic(
            api_key=endpoint.key, base_url=endpoint.url, max_retries=0, default_headers=endpoint.headers(anthropic.omit)
        )

    def _parameters(self, request: Request) -> Json:
        # Two cache marks: the system text serves the role's next turn, and the whole request serves its next step.
        system_mark = self._extras.of(caching.claude_system_mark(request))
        return given(
            model=self._model,
            max_tokens=request.max_tokens or _MAX_TOKENS,
            tools=[given(name=t.name, description=t.description, input_schema=t.schema) for t in request.tools],
            system=[block | system_mark for block in _text(request.system)],
            messages=_messages(request.history, self._extras),
            cache_control=caching.CACHED if request.tools and system_mark else None,
            output_config=given(effort=request.effort),
        )

    async def answer(self, request: Request, meter: RequestMeter) -> ModelReply:
        # The SDK's own accumulator completes half-written JSON, so that a cut-off call would look whole.
        blocks: dict[int, Json] = {}
        counts: Json = {}
        async with await self._client.messages.create(stream=True, **self._parameters(request)) as stream:
            async for event in streams.events(stream):
                match event:
                    case {"type": "message_start", "message": {"usage": dict(more)}}:
                        counts = given(**more)
                        meter.usage = usage_from(counts)
                    case {"type": "content_block_start", "index": int(index), "content_block": dict(block)}:
                        blocks[index] = block
                    case {"type": "content_block_delta", "index": int(index), "delta": dict(delta)}:
                        _extend(blocks[index], delta, meter)
                    case {"type": "message_delta", "delta": {"stop_reason": str()} as end, **rest}:
                        _count(meter, counts, rest.get("usage") or {})
                        ending = end
                    case {"type": streams.WHOLE, "body": {"stop_reason": str(), "content": list(content)} as whole}:
                        blocks = dict(enumerate(content))
                        _count(meter, counts, whole.get("usage") or {})
                        ending = whole
                    case {"type": streams.WHOLE, "body": body}:
                        raise Fault(body)
        if not meter.final:
            raise Fault("the answer ended early")
        return _answer(list(blocks.values()), ending)

    async def close(self) -> None:
        await self._client.close()
