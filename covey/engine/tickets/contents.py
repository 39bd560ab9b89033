"""Reading and writing what a message in the outbox holds. A help desk's is sealed; an issue's is public anyway."""

from msgspec.structs import replace

from covey.errors import BadInput
from covey.protocol.layout import CONFIG
from covey.protocol.settings.sources import Source
from covey.protocol.tickets import outbox
from covey.protocol.tickets.content import MessageContent, SendPurpose
from covey.protocol.tickets.outbox import Outgoing
from covey.protocol.turns.outcome import Send


def as_send(source: Source, key: str, purpose: SendPurpose, content: MessageContent) -> Send:
    internal = purpose is not SendPurpose.REPLY
    if not outbox.has_notes(key):
        return Send(content.text, internal, purpose, content.filing)
    from covey.outside import sealing

    return Send("", internal, purpose, sealed=sealing.seal(source, key, content))


def opened(source: Source | None, message: Outgoing) -> MessageContent:
    """Raises `Locked` without a token, and `OtherToken`."""
    if not message.sealed:
        return message.plain_content
    if source is None:
        raise BadInput(f"No source in {CONFIG} has a token for {message.key}.")
    from covey.outside import sealing

    return sealing.unseal(source, message.key, message.sealed)


def holding(source: Source, message: Outgoing, content: MessageContent) -> Outgoing:
    if not outbox.has_notes(message.key):
        return replace(message, body=content.text, unedited=content.unedited, lesson=content.lesson)
    from covey.outside import sealing

    return replace(message, body="", sealed=sealing.seal(source, message.key, content))


def as_posted(message: Outgoing, content: MessageContent) -> str:
    """The text that goes on the ticket."""
    if message.purpose is SendPurpose.REPLY and message.is_draft:
        return f"Draft reply (not sent to the customer):\n\n{content.text}"
    if content.filing is None:
        return content.text
    parts = [f"Handed over to a person:\n\n{content.text}"] if content.text else []
    if str(content.filing):
        parts.append(f"{'Suggested filing (not applied)' if message.is_draft else 'Filed'}: {content.filing}")
    return "\n\n".join(parts)
