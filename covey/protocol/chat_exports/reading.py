"""Telling a chat export from other JSON, and reading it."""

from covey.errors import BadFile
from covey.protocol.chat_exports import chatgpt, claude
from covey.protocol.chat_exports.exported import ExportedChat
from covey.protocol.formats.text import one_line


def conversations(name: str, value: object) -> list[ExportedChat] | None:
    """The conversations in which something is said, or `None` if this decoded JSON is no chat export."""
    items = value if isinstance(value, list) else [value]
    if not items or not isinstance(items[0], dict) or not {"mapping", "chat_messages"} & items[0].keys():
        return None
    read = chatgpt.read if "mapping" in items[0] else claude.read
    chats = []
    for number, item in enumerate(items, 1):
        try:
            chats.append(read(item))
        except (ValueError, OverflowError, OSError) as error:  # the last two come from a time out of range
            problem = f"conversation {number} cannot be read: {one_line(str(error), 120)}."
            raise BadFile(name, 1, problem, "Ask the service for a new export.") from None
    return [chat for chat in chats if chat.messages]
