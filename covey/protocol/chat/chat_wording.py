"""What covey adds to a message, for a door that has links and buttons where the committed remark names commands."""

from covey.protocol.chat.message import Message, MessageKind
from covey.protocol.inbox.receipt import with_quoting_restated
from covey.translation import _, restated


def remark_without_commands(message: Message, roles: list[str]) -> str:
    """`roles` are those that the remark may name."""
    if not message.remark:
        return ""
    match message.kind:
        case MessageKind.RESULT | MessageKind.FAILURE | MessageKind.APPROVAL:
            return ""  # its kind says it all
        case MessageKind.QUESTION:
            return _("To answer here, start with `{task}:`.").format(task=message.task)
        case MessageKind.WAIT:
            return _("The task has to wait. Its page says for what.")
    remark = message.remark
    for role in roles:
        remark = restated(remark, task=message.task, role=role, to=role)
    return with_quoting_restated(remark)
