"""Putting a Chat Completions reply together from its pieces, with all that the server attached to it.

The SDK's own accumulator joins every string, so it spoils an id or a label that each piece repeats, and it fails on
the calls and lists that other servers send without an index.
"""

import json
from dataclasses import replace
from typing import Any

from covey.protocol.formats.text import new_id
from covey.runtimes.api.conversation import Call, Json, ModelReply, StopReason

_STREAMED = ("content", "refusal", "reasoning", "reasoning_content", "text", "summary", "thinking")
"""These always come in pieces, even if two pieces are alike."""
_OWN_FIELDS = ("role", "index", "refusal", "tool_calls")
_OWN_CALL_FIELDS = ("index", "id", "type", "function")


def _is_blank(value: object) -> bool:
    if isinstance(value, dict):
        return all(map(_is_blank, value.values()))
    return not value


def _continues(earlier: object, later: object) -> bool:
    """Whether a list's item is more of the block before it. A signature ends a block."""
    if not (isinstance(earlier, dict) and isinstance(later, dict)) or earlier.get("signature"):
        return False
    if not any(name in earlier for name in _STREAMED):
        return False
    return all(later.get(name) in (None, earlier.get(name)) for name in ("type", "index", "id"))


def _joined_items(items: list[Any]) -> list[Any]:
    blocks: list[list[Any]] = []
    for item in items:
        if blocks and _continues(blocks[-1][0], item) and _continues(blocks[-1][0] | blocks[-1][-1], item):
            blocks[-1].append(item)
        else:
            blocks.append([item])
    return [merged(block) if len(block) > 1 else block[0] for block in blocks]


def _joined(name: str, values: list[Any]) -> Any:
    if all(isinstance(value, str) for value in values):
        is_repeated = name not in _STREAMED and len(set(values) - {""}) == 1
        return max(values) if is_repeated else "".join(values)
    if all(isinstance(value, dict) for value in values):
        return merged(values)
    if any(isinstance(value, list) for value in values):
        # Mistral sends its thinking as a list of parts, and the answer after it as plain text.
        lists = [value if isinstance(value, list) else [{"type": "text", "text": value}] for value in values if value]
        return _joined_items([item for items in lists for item in items])
    return values[-1]


def merged(pieces: list[Json]) -> Json:
    values: dict[str, list[Any]] = {}
    for piece in pieces:
        for name, value in piece.items():
            if value is not None:
                values.setdefault(name, []).append(value)
    return {name: _joined(name, found) for name, found in values.items()}


def _attached(pieces: list[Json], own: tuple[str, ...]) -> Json:
    fields = merged([{name: value for name, value in piece.items() if name not in own} for piece in pieces])
    return {name: value for name, value in fields.items() if isinstance(value, str) or not _is_blank(value)}


def _arguments(piece: Json) -> str:
    arguments = (piece.get("function") or {}).get("arguments") or ""
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _name(piece: Json) -> str:
    return (piece.get("function") or {}).get("name") or ""


def _call(pieces: list[Json]) -> Call:
    name = next(filter(None, map(_name, pieces)), "")
    return Call(pieces[0].get("id") or new_id(9), name, "".join(map(_arguments, pieces)))


def _starts_call(piece: Json, before: list[Json]) -> bool:
    """Some servers number every call 0, or none. Then the id tells them apart, or else that the last one is whole."""
    if not _name(piece):
        return False
    if piece.get("id"):
        return bool(piece["id"] != before[0].get("id"))
    last = _call(before)
    return bool(_arguments(piece).strip() and last.raw.strip()) and last.arguments is not None


def _calls(deltas: list[Json]) -> tuple[Call, ...]:
    calls: list[list[Json]] = []
    by_index: dict[int, list[Json]] = {}
    for piece in (piece for delta in deltas for piece in delta.get("tool_calls") or ()):
        index = piece.get("index") or 0
        if index not in by_index or _starts_call(piece, by_index[index]):
            by_index[index] = []
            calls.append(by_index[index])
        by_index[index].append(piece)
    return tuple(replace(_call(pieces), attached=_attached(pieces, _OWN_CALL_FIELDS)) for pieces in calls)


def length(delta: Json) -> int:
    """The characters that the model wrote in a piece."""
    texts = [delta.get(name) for name in _STREAMED]
    texts += map(_arguments, delta.get("tool_calls") or ())
    return sum(len(text) for text in texts if isinstance(text, str))


def _stop(finish: str) -> StopReason:
    """Gemini adds a cause, as in `content_filter: PROHIBITED_CONTENT`."""
    if "malformed_function_call" in finish.lower():
        return StopReason.GARBLED
    if finish.startswith("content_filter"):
        return StopReason.REFUSED
    return StopReason.TRUNCATED if finish in ("length", "model_length") else StopReason.COMPLETE


def assemble(deltas: list[Json], finish: str) -> ModelReply:
    refusal = "".join(delta.get("refusal") or "" for delta in deltas)
    if refusal or _stop(finish) is StopReason.REFUSED:
        return ModelReply(refusal, stop=StopReason.REFUSED)
    fields = _attached(deltas, _OWN_FIELDS)
    text = fields.get("content", "")
    if isinstance(text, list):
        text = "".join(part.get("text", "") for part in text if part.get("type") == "text")
    # DeepSeek insists on the field, though not on the words in it.
    without_thinking = fields | {name: "" for name in ("reasoning", "reasoning_content") if name in fields}
    return ModelReply(text, _calls(deltas), _stop(finish), [fields], lasting=[without_thinking])
