"""Telling a chat export from other JSON, and reading it."""

from typing import NamedTuple

from covey.errors import BadFile
from covey.protocol.chat_exports import chatgpt, claude
from covey.protocol.chat_exports.exported import ExportedChat


class ChatExport(NamedTuple):
    chats: list[ExportedChat]
    """The conversations in which something is said."""
    damaged: list[str]
    """The number of each that cannot be read, with its title if it has one."""


def read_export(value: object) -> ChatExport | None:
    """`None` if this decoded JSON is no chat export."""
    items = value if isinstance(value, list) else [value]
    keys = {key for item in items if isinstance(item, dict) for key in item}
    if not {"mapping", "chat_messages"} & keys:
        return None
    read = chatgpt.read if "mapping" in keys else claude.read
    chats, damaged = [], []
    for number, item in enumerate(items, 1):
        try:
            chats.append(read(item))
        except (ValueError, OverflowError, OSError):  # the last two come from a time out of range
            title = item.get("title") or item.get("name") if isinstance(item, dict) else None
            damaged.append(f"{number} ({title})" if isinstance(title, str) else str(number))
    return ChatExport([chat for chat in chats if chat.messages], damaged)


def conversations(name: str, value: object) -> list[ExportedChat] | None:
    """Like `read_export`, for a reader that has no way to say that it left a conversation out."""
    export = read_export(value)
    if export and export.damaged:
        hint = "The author can import the others with `covey import`."
        raise BadFile(name, 1, "a conversation in it is damaged.", hint)
    return export.chats if export else None
