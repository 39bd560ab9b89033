"""What a running turn knows of its ticket. It stays on the machine that takes the turn."""

import msgspec

from covey.protocol.tickets.content import MessageContent, TicketReading


class TicketMemo(msgspec.Struct, kw_only=True):
    reading: TicketReading = TicketReading()
    seen: tuple[str, ...] = ()
    """The events of the posts that the role was shown with the thread."""
    details: dict[str, tuple[str, ...]] | None = None
    """The fields of `PersonalDetails`, once a help desk's ticket has been read."""
    filed: MessageContent = MessageContent()
    """How the role has asked to file the ticket so far."""
