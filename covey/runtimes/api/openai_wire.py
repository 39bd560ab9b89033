"""OpenAI's Responses API, and Chat Completions, which nearly every other server speaks."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

import openai

from covey.protocol.formats.text import new_id
from covey.protocol.team.usage import Usage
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
from covey.runtimes.api.faults import Fault
from covey.runtimes.api.media import PDF, Media
from covey.runtimes.api.reported import reported_cost

_BREAKPOINT = {"prompt_cache_breakpoint": {"mode": "explicit"}}


def _usage(counts: Json, read: str, written: str) -> Usage:
    details = counts.get(f"{read}_details") or {}
    return Usage(
        input=counts.get(read) or 0,
        output=counts.get(written) or 0,
        cache_read=details.get("cached_tokens") or 0,
        cache_write=details.get("cache_write_tokens") or 0,
    )


def _functions(request: Request) -> list[Json]:
    return [given(name=tool.name, description=tool.description, parameters=tool.schema) for tool in request.tools]


def _takes_breakpoint(endpoint: Endpoint) -> bool:
    """From GPT-5.6 on, a mark makes OpenAI cache the system text by itself. Older models refuse the mark."""
    version = re.match(r"gpt-(\d+)(?:\.(\d+))?", endpoint.settings.model)
    return endpoint.official and version is not None and (int(version[1]), int(version[2] or 0)) >= (5, 6)


def _file(media: Media) -> Json:
    return {"filename": PurePosixPath(media.name).name, "file_data": media.url}


class _Client:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._client = openai.AsyncOpenAI(
            api_key=endpoint.key, base_url=endpoint.url, max_retries=0, default_headers=endpoint.headers(openai.omit)
        )

    async def close(self) -> None:
        await self._client.close()


def _function_call(call: Call) -> Json:
    return {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.replayed}


def _output(result: ToolResult) -> str | list[Json]:
    media = result.media
    if media is None:
        return result.text
    text = {"type": "input_text", "text": result.text}
    if media.type == PDF:
        return [text, {"type": "input_file", **_file(media)}]
    return [text, {"type": "input_image", "image_url": media.url}]


def _items(history: History) -> Iterator[Json]:
    for part in history:
        if not isinstance(part, ModelStep):
            yield {"role": "user", "content": part}
            continue
        answer = part.answer
        said = [{"type": "message", "role": "assistant", "content": answer.text}] if answer.text else []
        yield from answer.native or [*said, *map(_function_call, answer.calls)]
        for call, result in part.pairs():
            yield {"type": "function_call_output", "call_id": call.id, "output": _output(result)}


def _response(items: list[Json], response: Json) -> ModelReply:
    calls = []
    for item in items:
        if item["type"] == "function_call":
            calls.append(Call(item.get("call_id") or new_id(9), item["name"], item.get("arguments") or ""))
            item.update(_function_call(calls[-1]))
    parts = [part for item in items if item["type"] == "message" for part in item["content"]]
    reason = (response.get("incomplete_details") or {}).get("reason")
    if reason == "content_filter" or any(part.get("refusal") for part in parts):
        stop = StopReason.REFUSED
    else:
        stop = StopReason.TRUNCATED if response.get("status") == "incomplete" else StopReason.COMPLETE
    text = "\n".join(part.get("text") or part.get("refusal") or "" for part in parts)
    return ModelReply(text, tuple(calls), stop, items)


class Responses(_Client):
    async def answer(self, request: Request, meter: RequestMeter) -> ModelReply:
        marked: list[Json] = []
        if request.system and _takes_breakpoint(self._endpoint):  # `instructions` cannot hold a mark
            marked = [{"role": "developer", "content": [{"type": "input_text", "text": request.system, **_BREAKPOINT}]}]
        parameters = given(
            model=self._endpoint.settings.model,
            instructions=None if marked else request.system,
            tools=[{"type": "function", "strict": False, **function} for function in _functions(request)],
            input=[*marked, *_items(request.history)],
            max_output_tokens=request.max_tokens,
            reasoning=given(effort=request.effort),
            prompt_cache_key=request.cache_key,
        )
        items: list[Json] = []
        last: Json = {}
        async with await self._client.responses.create(stream=True, store=False, **parameters) as stream:
            async for item in stream:
                event = item.to_dict(warnings=False)
                match event:
                    case {"type": "response.output_item.done", "item": dict(done)}:
                        items.append(done)
                    case {"type": "response.completed" | "response.incomplete" | "response.failed"}:
                        last = event
                    case {"type": "error"}:
                        raise Fault(event)
                    case {"delta": str(piece)}:
                        meter.written += len(piece)
        if not last:
            raise Fault("the answer ended early")
        response = last["response"]
        counts = response.get("usage")
        if counts:
            meter.usage = _usage(counts, "input_tokens", "output_tokens")
            meter.final = True
            meter.cost = reported_cost(counts)
        if last["type"] == "response.failed":
            raise Fault(response.get("error") or "the response failed")
        if meter.usage.output == request.max_tokens:  # llama.cpp calls a cut-off reply completed
            response["status"] = "incomplete"
        return _response(items or response.get("output") or [], response)


def _media_parts(media: Media) -> list[Json]:
    name = {"type": "text", "text": media.name}
    if media.type == PDF:
        return [name, {"type": "file", "file": _file(media)}]
    return [name, {"type": "image_url", "image_url": {"url": media.url}}]


def _messages(request: Request, *, marked: bool) -> list[Json]:
    system = [{"type": "text", "text": request.system, **_BREAKPOINT}] if marked else request.system
    messages: list[Json] = [{"role": "system", "content": system}] if request.system else []
    for part in request.history:
        if isinstance(part, ModelStep):
            calls = [
                {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.replayed}}
                for call in part.answer.calls
            ]
            reasoning = next(iter(part.answer.native), {})
            messages.append({"role": "assistant", "content": part.answer.text, **given(tool_calls=calls), **reasoning})
            messages += [{"role": "tool", "tool_call_id": call.id, "content": got.text} for call, got in part.pairs()]
            shown = [piece for result in part.results if result.media for piece in _media_parts(result.media)]
            if shown:  # a tool's message holds only text
                messages.append({"role": "user", "content": shown})
        elif messages and messages[-1]["role"] == "user":  # many chat templates insist that the speakers alternate
            is_text = isinstance(messages[-1]["content"], str)
            messages[-1]["content"] += f"\n\n{part}" if is_text else [{"type": "text", "text": part}]
        else:
            messages.append({"role": "user", "content": part})
    return messages


def _length(delta: Json) -> int:
    texts = [delta.get(part) for part in ("content", "refusal", "reasoning_content", "reasoning")]
    texts += [(call.get("function") or {}).get("arguments") for call in delta.get("tool_calls") or ()]
    return sum(len(text) for text in texts if isinstance(text, str))


def _completion(deltas: list[Json], finish: str) -> ModelReply:
    def joined(part: str) -> str:
        return "".join(delta.get(part) or "" for delta in deltas)

    calls: list[Call] = []
    places: dict[int, int] = {}
    for piece in (piece for delta in deltas for piece in delta.get("tool_calls") or ()):
        index = piece.get("index") or 0
        function = piece.get("function") or {}
        # Some servers number every call 0, and only the id tells them apart.
        if index not in places or (function.get("name") and piece.get("id") not in (None, "", calls[places[index]].id)):
            places[index] = len(calls)
            calls.append(Call(piece.get("id") or new_id(9), "", ""))
        call = calls[places[index]]
        more = function.get("arguments") or ""
        calls[places[index]] = Call(call.id, call.name or function.get("name") or "", call.raw + more)
    if joined("refusal") or finish == "content_filter":
        return ModelReply(joined("refusal"), stop=StopReason.REFUSED)
    reasoning = given(reasoning_content=joined("reasoning_content"), reasoning=joined("reasoning"))
    return ModelReply(
        joined("content"),
        tuple(calls),
        StopReason.TRUNCATED if finish == "length" else StopReason.COMPLETE,
        [reasoning],
    )


class Chat(_Client):
    async def answer(self, request: Request, meter: RequestMeter) -> ModelReply:
        official = self._endpoint.official
        parameters = given(
            model=self._endpoint.settings.model,
            tools=[{"type": "function", "function": function} for function in _functions(request)],
            messages=_messages(request, marked=_takes_breakpoint(self._endpoint)),
            reasoning_effort=request.effort,
            stream_options={"include_usage": True},
            # OpenAI's reasoning models refuse the older name, and Ollama knows no other.
            max_completion_tokens=request.max_tokens if official else None,
            max_tokens=None if official else request.max_tokens,
            prompt_cache_key=request.cache_key if official else None,
        )
        deltas: list[Json] = []
        finish = ""
        async with await self._client.chat.completions.create(stream=True, **parameters) as stream:
            async for item in stream:
                chunk: Json = item.to_dict(warnings=False)
                counts = chunk.get("usage")
                if counts:
                    meter.usage = _usage(counts, "prompt_tokens", "completion_tokens")
                    meter.final = True
                    meter.cost = reported_cost(counts)
                for choice in chunk.get("choices") or ():
                    deltas.append(choice.get("delta") or {})
                    meter.written += _length(deltas[-1])
                    finish = choice.get("finish_reason") or finish
        if not finish:
            raise Fault("the answer ended early")
        return _completion(deltas, finish)
