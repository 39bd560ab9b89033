"""One scripted answer as each API sends it: the plain body, and the stream's events."""

import json
from dataclasses import dataclass
from itertools import count

_numbers = count(1)


@dataclass(frozen=True)
class Call:
    name: str
    arguments: str
    namespace: str = ""
    custom: bool = False


@dataclass(frozen=True)
class Tokens:
    input: int = 1000
    """Includes the cached ones."""
    output: int = 50
    cache_read: int = 200
    cache_write: int = 100
    more: dict | None = None
    """Further fields of `usage`, such as the `cost` that a gateway reports."""


@dataclass(frozen=True)
class Answer:
    text: str = ""
    calls: tuple[Call, ...] = ()
    stop: str = ""
    """`length`, `refusal`, or one of the API's own reasons. By default it follows from the calls."""
    thinking: str = ""
    tokens: Tokens | None = Tokens()
    """`None` is a Chat Completions server that reports no usage."""


def _id(prefix):
    return f"{prefix}_{next(_numbers):06}"


def _halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def _object(arguments):
    try:
        return json.loads(arguments)
    except ValueError:
        return {}


def messages(answer, request):
    blocks = []  # each: the whole block, how it starts, its deltas
    if answer.thinking:
        whole = {"type": "thinking", "thinking": answer.thinking, "signature": "signed"}
        deltas = [{"type": f"{part}_delta", part: whole[part]} for part in ("thinking", "signature")]
        blocks.append((whole, {"thinking": "", "signature": ""}, deltas))
    if answer.text:
        deltas = [{"type": "text_delta", "text": half} for half in _halves(answer.text)]
        blocks.append(({"type": "text", "text": answer.text}, {"text": ""}, deltas))
    for call in answer.calls:
        whole = {"type": "tool_use", "id": _id("toolu"), "name": call.name, "input": _object(call.arguments)}
        deltas = [{"type": "input_json_delta", "partial_json": half} for half in _halves(call.arguments)]
        blocks.append((whole, {"input": {}}, deltas))
    usual = "tool_use" if answer.calls else "end_turn"
    end = {"stop_reason": {"": usual, "length": "max_tokens"}.get(answer.stop, answer.stop), "stop_sequence": None}
    tokens = answer.tokens
    usage = {
        "input_tokens": tokens.input - tokens.cache_read - tokens.cache_write,
        "cache_read_input_tokens": tokens.cache_read,
        "cache_creation_input_tokens": tokens.cache_write,
        "output_tokens": tokens.output,
    }
    head = {"id": _id("msg"), "type": "message", "role": "assistant", "model": request["model"]}
    start = head | {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    events = [{"type": "message_start", "message": start}]
    for index, (whole, empty, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": whole | empty})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events.append(
        {"type": "message_delta", "delta": end, "usage": {"output_tokens": tokens.output, **(tokens.more or {})}}
    )
    events.append({"type": "message_stop"})
    return head | end | {"content": [block[0] for block in blocks], "usage": usage}, events


def responses(answer, request):
    items = []
    if answer.thinking:
        items.append({"type": "reasoning", "id": _id("rs"), "summary": [], "encrypted_content": answer.thinking})
    if answer.text:
        part = {"type": "output_text", "text": answer.text, "annotations": []}
        content = [{"type": "refusal", "refusal": answer.text} if answer.stop == "refusal" else part]
        items.append(
            {"type": "message", "id": _id("msg"), "role": "assistant", "status": "completed", "content": content}
        )
    for call in answer.calls:
        kind, field = ("custom_tool_call", "input") if call.custom else ("function_call", "arguments")
        item = {"type": kind, "id": _id("fc"), "call_id": _id("call"), "name": call.name, field: call.arguments}
        items.append(item | ({"namespace": call.namespace} if call.namespace else {}))
    tokens = answer.tokens
    usage = {
        "input_tokens": tokens.input,
        "input_tokens_details": {"cached_tokens": tokens.cache_read, "cache_write_tokens": tokens.cache_write},
        "output_tokens": tokens.output,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": tokens.input + tokens.output,
        **(tokens.more or {}),
    }
    head = {"id": _id("resp"), "object": "response", "created_at": 1, "model": request["model"]}
    whole = head | {"status": "completed", "output": items, "usage": usage}
    if reason := {"refusal": "", "length": "max_output_tokens"}.get(answer.stop, answer.stop):
        whole |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
    events = [{"type": "response.created", "response": head | {"status": "in_progress", "output": []}}]
    for index, item in enumerate(items):
        for moment in ("added", "done"):
            events.append({"type": f"response.output_item.{moment}", "output_index": index, "item": item})
    events.append({"type": f"response.{whole['status']}", "response": whole})
    return whole, [event | {"sequence_number": number} for number, event in enumerate(events)]


def chat(answer, request):
    field = "refusal" if answer.stop == "refusal" else "content"
    message = {"role": "assistant", "content": None, field: answer.text or None}
    deltas = [{"role": "assistant"}, *({field: half} for half in _halves(answer.text) if half)]
    if answer.thinking:
        message["reasoning_content"] = answer.thinking
        deltas.insert(1, {"reasoning_content": answer.thinking})
    for index, call in enumerate(answer.calls):
        first, second = _halves(call.arguments)
        whole = {"id": _id("call"), "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        message.setdefault("tool_calls", []).append(whole)
        deltas.append({"tool_calls": [whole | {"index": index, "function": {"name": call.name, "arguments": first}}]})
        deltas.append({"tool_calls": [{"index": index, "function": {"arguments": second}}]})
    finish = {"": "tool_calls" if answer.calls else "stop", "refusal": "stop"}.get(answer.stop, answer.stop)
    usage = (tokens := answer.tokens) and {
        "prompt_tokens": tokens.input,
        "prompt_tokens_details": {"cached_tokens": tokens.cache_read, "cache_write_tokens": tokens.cache_write},
        "completion_tokens": tokens.output,
        "total_tokens": tokens.input + tokens.output,
        **(tokens.more or {}),
    }
    head = {"id": _id("chatcmpl"), "object": "chat.completion.chunk", "created": 1, "model": request["model"]}
    events = [head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    events.append(head | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]})
    if usage and request.get("stream_options", {}).get("include_usage"):
        events.append(head | {"choices": [], "usage": usage})
    choices = [{"index": 0, "message": message, "finish_reason": finish}]
    return head | {"object": "chat.completion", "choices": choices, "usage": usage}, [*events, "[DONE]"]


WIRES = {"/v1/messages": messages, "/v1/responses": responses, "/v1/chat/completions": chat}
