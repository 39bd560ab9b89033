"""OpenAI's Responses API, and what Chat Completions shares with it."""

from collections.abc import Iterator
from pathlib import PurePosixPath

import openai

from covey.protocol.formats.text import new_id
from covey.protocol.team.usage import Usage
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
from covey.runtimes.api.media import PDF, Media
from covey.runtimes.api.reported import reported_cost


def count(meter: RequestMeter, counts: Json | None, read: str, written: str) -> None:
    """Take in a reply's `usage`, if it has one. `read` and `written` are the API's names for the two counts."""
    if not counts:
        return
    details = counts.get(f"{read}_details") or {}
    prompt = counts.get(read) or 0
    # Gemini and Grok leave their thinking out of the reply's count, and charge for it.
    beyond_prompt = (counts.get("total_tokens") or 0) - prompt if prompt else 0
    meter.usage = Usage(
        input=prompt,
        output=max(counts.get(written) or 0, beyond_prompt),
        cache_read=details.get("cached_tokens") or 0,
        cache_write=details.get("cache_write_tokens") or counts.get("cache_creation_input_tokens") or 0,
    )
    meter.final = True
    meter.cost = reported_cost(counts)


def functions(request: Request) -> list[Json]:
    return [given(name=tool.name, description=tool.description, parameters=tool.schema) for tool in request.tools]


def file_part(media: Media) -> Json:
    return {"filename": PurePosixPath(media.name).name, "file_data": media.url}


class OpenAiClient:
    def __init__(self, endpoint: Endpoint, extras: Extras) -> None:
        self._endpoint = endpoint
        self._extras = extras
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
        return [text, {"type": "input_file", **file_part(media)}]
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


class Responses(OpenAiClient):
    def _parameters(self, request: Request) -> Json:
        endpoint = self._endpoint
        mark = {} if endpoint.is_claude else self._extras.of(caching.system_mark(endpoint, request))
        marked: list[Json] = []
        if request.system and mark:  # `instructions` cannot hold a mark
            marked = [{"role": "developer", "content": [{"type": "input_text", "text": request.system, **mark}]}]
        optional = given(
            prompt_cache_key=request.cache_key,
            # Nothing is stored, so reasoning must travel with the conversation. OpenAI itself sends it unasked.
            include=None if endpoint.official else ["reasoning.encrypted_content"],
            cache_control=caching.CACHED if endpoint.is_claude and request.tools else None,
        )
        return given(
            model=endpoint.settings.model,
            instructions=None if marked else request.system,
            tools=[{"type": "function", "strict": False, **function} for function in functions(request)],
            input=[*marked, *_items(request.history)],
            max_output_tokens=request.max_tokens,
            reasoning=given(effort=request.effort),
            extra_body=self._extras.of(optional),
        )

    async def answer(self, request: Request, meter: RequestMeter) -> ModelReply:
        items: list[Json] = []
        response: Json = {}
        parameters = self._parameters(request)
        async with await self._client.responses.create(stream=True, store=False, **parameters) as stream:
            async for event in streams.events(stream):
                match event:
                    case {"type": "response.output_item.done", "item": dict(done)}:
                        items.append(done)
                    case {"type": "response.completed" | "response.incomplete"}:
                        response = event["response"]
                    case {"type": "response.failed"}:
                        response = event["response"] | {"status": "failed"}
                    case {"type": streams.WHOLE, "body": body}:
                        if "output" not in body:
                            raise Fault(body)
                        response = body
                    case {"delta": str(piece)}:
                        meter.written += len(piece)
        if not response or response.get("status") in ("queued", "in_progress", "cancelled"):
            raise Fault("the answer ended early")
        count(meter, response.get("usage"), "input_tokens", "output_tokens")
        if response.get("status") == "failed":
            raise Fault(response.get("error") or "the response failed")
        if meter.usage.output == request.max_tokens:  # llama.cpp calls a cut-off reply completed
            response["status"] = "incomplete"
        return _response(items or response.get("output") or [], response)
