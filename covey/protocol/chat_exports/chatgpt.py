"""One conversation of ChatGPT's export: a tree of messages, with the last one of the kept branch named."""

import re
from datetime import UTC, datetime
from typing import Any

import msgspec

from covey.protocol.chat_exports.exported import AUTHOR_LABEL, ExportedChat, ExportedMessage, branch

_SPEAKERS = {"user": AUTHOR_LABEL, "assistant": "ChatGPT"}
# The page draws these markers as names, links and citations.
_NAME_MARKER = re.compile(
    r'\ue200(?:entity\ue202\["[^"]*", ?"([^"]*)"|url\ue202([^\ue201\ue202]*))[^\ue200\ue201]*\ue201'
)
_OTHER_MARKER = re.compile(r"\ue200[^\ue200\ue201]*\ue201|[\ue200-\ue206]|【\d[\d:]*†[^【】]*】")


class _GptAuthor(msgspec.Struct):
    role: str


class _GptContent(msgspec.Struct):
    content_type: str = ""
    parts: list[Any] | None = None


class _GptMessage(msgspec.Struct):
    author: _GptAuthor
    content: _GptContent | None = None
    create_time: float | None = None
    recipient: str | None = None
    channel: str | None = None
    metadata: dict[str, Any] | None = None


class _GptNode(msgspec.Struct):
    message: _GptMessage | None = None
    parent: str | None = None


class _GptConversation(msgspec.Struct):
    mapping: dict[str, _GptNode]
    title: str | None = None
    create_time: float | None = None
    current_node: str | None = None


def read(value: object) -> ExportedChat:
    conversation = msgspec.convert(value, _GptConversation)
    nodes = conversation.mapping
    last = conversation.current_node or _latest(nodes)
    seconds = conversation.create_time or 0
    messages = []
    for id in branch({id: node.parent for id, node in nodes.items()}, last):
        message = nodes[id].message
        if message and _is_shown(message):
            seconds = message.create_time or seconds
            time = datetime.fromtimestamp(seconds, UTC)
            messages.append(ExportedMessage(time, _SPEAKERS[message.author.role], _text(message)))
    return ExportedChat(conversation.title or "", [message for message in messages if message.text])


def _latest(nodes: dict[str, _GptNode]) -> str:
    parents = {node.parent for node in nodes.values()}
    ends = {id: node.message.create_time or 0 for id, node in nodes.items() if node.message and id not in parents}
    return max(ends, key=ends.__getitem__, default="")


def _is_shown(message: _GptMessage) -> bool:
    return (
        message.author.role in _SPEAKERS
        and message.recipient in (None, "all")
        and message.channel in (None, "final")
        and not (message.metadata or {}).get("is_visually_hidden_from_conversation")
    )


def _text(message: _GptMessage) -> str:
    if not message.content or message.content.content_type not in ("text", "multimodal_text"):
        return ""
    texts = []
    for part in message.content.parts or ():
        if isinstance(part, str):
            texts.append(part)
        elif isinstance(part, dict) and part.get("content_type") == "audio_transcription":
            texts.append(str(part.get("text") or ""))
    return _OTHER_MARKER.sub("", _NAME_MARKER.sub(r"\1\2", "\n\n".join(texts))).strip()
