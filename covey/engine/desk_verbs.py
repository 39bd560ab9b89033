"""A role's verbs for the ticket or issue that its task is about."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from covey.engine.verb import Verb
from covey.errors import BadInput, CoveyError
from covey.protocol import outbox
from covey.protocol.ending import Send
from covey.protocol.settings.role import Send as Mode
from covey.protocol.settings.sources import Source, connected

if TYPE_CHECKING:
    from covey.engine.seat import Seat

MAX_REPLY_CHARS = 60_000
"""GitHub takes 65,536 in a comment."""
_FATES = {
    Mode.DRAFT: "It will be left on the ticket as an internal draft, for a person to send.",
    Mode.APPROVAL: "It will be sent once the author approves your turn.",
    Mode.DIRECT: "It will be sent after your turn.",
}


def _source(seat: "Seat") -> Source | None:
    if not seat.task.key:
        return None
    with seat.workspace.read() as snapshot:
        return connected(snapshot.team.config.sources, seat.task.key, seat.task.owner)


class _DeskVerb(Verb, frozen=True):
    @classmethod
    def is_offered(cls, seat: "Seat") -> bool:
        return _source(seat) is not None


class Ticket(_DeskVerb, frozen=True):
    """Read your task's ticket, or one whole post of it by number."""

    post: int = 0

    def perform(self, seat: "Seat") -> str:
        from covey.engine import tickets
        from covey.outside.contract import Trouble

        source, key = _source(seat), seat.task.key
        assert source
        try:
            thread = tickets.read(seat.workspace, source, key)
        except Trouble as error:  # a command's output may be committed, so the system's own words stay out
            raise CoveyError(error.message) from None
        return tickets.shown(seat.workspace, key, thread, post=self.post)


class Reply(_DeskVerb, frozen=True):
    """Answer on your task's ticket when your turn ends. `internal` makes it a note for staff."""

    text: str
    internal: bool = False

    def perform(self, seat: "Seat") -> str:
        if len(self.text) > MAX_REPLY_CHARS:
            raise BadInput(f"The reply is longer than {MAX_REPLY_CHARS:,} characters.", "Shorten it.")
        send = Send(seat.screened(self.text, "the reply"), self.internal)
        if send.internal and not outbox.has_notes(seat.task.key):
            raise BadInput("An issue has no internal notes.", "Use `note` for one on your task.")
        if send.internal:
            seat.plan(sends=(send,))
            return "The note will be added after your turn."
        # A role that reads a late message or repairs its work answers again, and the customer gets one answer.
        planned = seat.notes.effects.sends
        notes = tuple(each for each in planned if each.internal)
        seat.notes.effects = replace(seat.notes.effects, sends=(*notes, send))
        with seat.workspace.read() as snapshot:
            fate = _FATES[outbox.mode(snapshot, seat.role.name, seat.task.key)]
        return fate + " It replaces your earlier reply in this turn." * (notes != planned)


VERBS: tuple[type[Verb], ...] = (Ticket, Reply)
