"""One conversation of Claude's export: a list of messages, which in newer exports name their parents."""

import re
from datetime import UTC, datetime

import msgspec

from covey.protocol.chat_exports.exported import AUTHOR_LABEL, ExportedChat, ExportedMessage, branch

_SPEAKERS = {"human": AUTHOR_LABEL, "assistant": "Claude"}
_NO_PARENT = "00000000-0000-4000-8000-000000000000"
_PASTED = re.compile(r"(?:paste(?:-\d+)?\.txt)?")
"""A long pasted text becomes an attachment with such a name, or with none."""
_OLD_THINKING = re.compile(r"<antThinking>.*?(?:</antThinking>|\Z)", re.DOTALL)


class _ClaudeBlock(msgspec.Struct):
    type: str = ""
    text: str | None = None


class _ClaudeAttachment(msgspec.Struct):
    file_name: str | None = None
    extracted_content: str | None = None


class _ClaudeMessage(msgspec.Struct):
    sender: str
    created_at: datetime
    uuid: str = ""
    parent_message_uuid: str | None = None
    text: str | None = None
    content: list[_ClaudeBlock] | None = None
    attachments: list[_ClaudeAttachment] | None = None

    @property
    def time(self) -> datetime:
        return self.created_at if self.created_at.tzinfo else self.created_at.replace(tzinfo=UTC)


class _ClaudeConversation(msgspec.Struct):
    chat_messages: list[_ClaudeMessage]
    name: str | None = None
    current_leaf_message_uuid: str | None = None


def read(value: object) -> ExportedChat:
    conversation = msgspec.convert(value, _ClaudeConversation)
    messages = [
        ExportedMessage(message.time, _SPEAKERS[message.sender], _text(message))
        for message in _kept(conversation)
        if message.sender in _SPEAKERS
    ]
    return ExportedChat(conversation.name or "", [message for message in messages if message.text])


def _kept(conversation: _ClaudeConversation) -> list[_ClaudeMessage]:
    """An export seldom says which branch was kept. Then it is the one that was written in last."""
    messages = conversation.chat_messages
    by_id = {message.uuid: message for message in messages}
    parents = {
        message.uuid: None if message.parent_message_uuid == _NO_PARENT else message.parent_message_uuid
        for message in messages
    }
    if not any(parents.values()):
        return messages
    last = conversation.current_leaf_message_uuid or max(reversed(messages), key=lambda message: message.time).uuid
    return [by_id[id] for id in branch(parents, last)]


def _text(message: _ClaudeMessage) -> str:
    """Where there are blocks, `text` repeats them with the model's thinking mixed in."""
    texts = [block.text for block in message.content if block.type == "text"] if message.content else [message.text]
    texts += [file.extracted_content for file in message.attachments or () if _PASTED.fullmatch(file.file_name or "")]
    return _OLD_THINKING.sub("", "\n\n".join(filter(None, texts))).strip()
