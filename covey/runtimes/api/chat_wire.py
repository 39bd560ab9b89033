"""Chat Completions, which nearly every server speaks."""

from dataclasses import replace

from covey.runtimes.api import caching, chat_reply, streams
from covey.runtimes.api.conversation import Json, ModelReply, ModelStep, Request, RequestMeter, StopReason, given
from covey.runtimes.api.faults import Fault
from covey.runtimes.api.media import PDF, Media
from covey.runtimes.api.openai_wire import OpenAiClient, count, file_part, functions

_FAILED = ("error", "abort", "insufficient_system_resource")
"""Reasons to finish that mean the server gave up."""


def _media_parts(media: Media) -> list[Json]:
    name = {"type": "text", "text": media.name}
    if media.type == PDF:
        return [name, {"type": "file", "file": file_part(media)}]
    return [name, {"type": "image_url", "image_url": {"url": media.url}}]


def _marked(message: Json, mark: Json) -> Json:
    """The message with a cache mark, which only a part of its content can hold."""
    content = message["content"]
    if not (mark and content):
        return message
    *first, last = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return message | {"content": [*first, last | mark]}


def _finish(choice: Json) -> str:
    """Why the model stopped, if it has. OpenRouter gives the vendor's own word beside its translation."""
    finish: str = choice.get("finish_reason") or ""
    native: str = choice.get("native_finish_reason") or ""
    if native == "MALFORMED_FUNCTION_CALL":
        return native
    if choice.get("error") or finish in _FAILED:
        raise Fault(choice.get("error") or f"the server gave up ({native or finish})")
    return finish


def _unfinished(last: Json, written: int) -> str:
    """What it means that the server closed the stream after the chunk `last`, with no reason to finish."""
    adds_nothing = not any(chat_reply.length(choice.get("delta") or {}) for choice in last.get("choices") or ())
    if written and adds_nothing and last.get("usage"):
        return "stop"  # Snowflake gives no reason, and ends with the count
    if last.get("system_fingerprint") == "fp_ollama" or (written and adds_nothing):
        return ""  # Ollama sends an empty chunk in place of its error when it cannot parse a tool call
    raise Fault("the answer ended early")


class Chat(OpenAiClient):
    def _step(self, step: ModelStep) -> list[Json]:
        answer = step.answer
        calls = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.replayed}}
            | self._extras.of(call.attached)
            for call in answer.calls
        ]
        attached = dict(next(iter(answer.native), {}))
        content = attached.pop("content", answer.text)
        messages = [{"role": "assistant", "content": content, **given(tool_calls=calls), **self._extras.of(attached)}]
        messages += [{"role": "tool", "tool_call_id": call.id, "content": got.text} for call, got in step.pairs()]
        shown = [piece for result in step.results if result.media for piece in _media_parts(result.media)]
        if shown:  # a tool's message holds only text
            messages.append({"role": "user", "content": shown})
        return messages

    def _messages(self, request: Request) -> list[Json]:
        messages: list[Json] = []
        if request.system:
            mark = self._extras.of(caching.system_mark(self._endpoint, request))
            messages.append(_marked({"role": "system", "content": request.system}, mark))
        for part in request.history:
            if isinstance(part, ModelStep):
                messages += self._step(part)
            elif messages and messages[-1]["role"] == "user":  # many chat templates insist that the speakers alternate
                is_text = isinstance(messages[-1]["content"], str)
                messages[-1]["content"] += f"\n\n{part}" if is_text else [{"type": "text", "text": part}]
            else:
                messages.append({"role": "user", "content": part})
        if self._endpoint.is_claude and request.tools:  # the whole request serves the next step
            messages[-1] = _marked(messages[-1], self._extras.of({"cache_control": caching.CACHED}))
        return messages

    def _parameters(self, request: Request) -> Json:
        like_openai = self._endpoint.is_like_openai
        # OpenAI's reasoning models refuse the older name, and Ollama knows no other.
        is_older_name = request.max_tokens and not self._endpoint.official and self._extras.sends("max_tokens")
        optional = given(
            stream_options={"include_usage": True}, prompt_cache_key=request.cache_key if like_openai else None
        )
        return self._extras.of(optional) | given(
            model=self._endpoint.settings.model,
            tools=[{"type": "function", "function": function} for function in functions(request)],
            messages=self._messages(request),
            reasoning_effort=request.effort,
            max_completion_tokens=None if is_older_name else request.max_tokens,
            max_tokens=request.max_tokens if is_older_name else None,
        )

    async def answer(self, request: Request, meter: RequestMeter) -> ModelReply:
        deltas: list[Json] = []
        finish = ""
        chunk: Json = {}
        async with await self._client.chat.completions.create(stream=True, **self._parameters(request)) as stream:
            async for event in streams.events(stream):
                is_whole = event.get("type") == streams.WHOLE
                chunk = event["body"] if is_whole else event
                if is_whole and not chunk.get("choices"):
                    raise Fault(chunk)
                count(meter, chunk.get("usage"), "prompt_tokens", "completion_tokens")
                for choice in chunk.get("choices") or ():
                    deltas.append(choice.get("message" if is_whole else "delta") or {})
                    meter.written += chat_reply.length(deltas[-1])
                    finish = _finish(choice) or ("stop" if is_whole else finish)
        finish = finish or _unfinished(chunk, meter.written)
        if not finish:
            return ModelReply(stop=StopReason.GARBLED)
        reply = chat_reply.assemble(deltas, finish)
        # Claude's signatures cover the history before them.
        return replace(reply, lasting=()) if self._endpoint.is_claude else reply
