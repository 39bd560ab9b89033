"""A role's verbs for the ticket or issue that its task is about."""

from msgspec.structs import replace

from covey.engine.turns.open_turn import OpenTurn
from covey.engine.turns.verbs.base import Verb
from covey.errors import BadInput, CoveyError
from covey.protocol.settings.role import SendMode
from covey.protocol.settings.sources import Source, connected
from covey.protocol.tickets import outbox
from covey.protocol.turns.outcome import Send

MAX_REPLY_CHARS = 60_000
"""GitHub takes 65,536 in a comment."""
_WHAT_HAPPENS = {
    SendMode.DRAFT: "It will be left on the ticket as an internal draft, for a person to send.",
    SendMode.APPROVAL: "It will be sent once the author approves your turn.",
    SendMode.DIRECT: "It will be sent after your turn.",
}


def _source(open_turn: OpenTurn) -> Source | None:
    if not open_turn.task.key:
        return None
    with open_turn.workspace.read() as snapshot:
        return connected(snapshot.team.config.sources, open_turn.task.key, open_turn.task.owner)


class _TicketVerb(Verb, frozen=True):
    @classmethod
    def is_offered(cls, open_turn: OpenTurn) -> bool:
        return _source(open_turn) is not None


class Ticket(_TicketVerb, frozen=True):
    """Read your task's ticket, or one whole post of it by number."""

    reads_only = True
    post: int = 0

    def perform(self, open_turn: OpenTurn) -> str:
        from covey.engine.tickets import ticket_text
        from covey.outside.contract import OutsideError

        source = _source(open_turn)
        key = open_turn.task.key
        assert source
        try:
            thread = ticket_text.read(open_turn.workspace, source, key)
        except OutsideError as error:  # a command's output may be committed, so the system's own words stay out
            raise CoveyError(error.message) from None
        return ticket_text.shown(open_turn.workspace, key, thread, post=self.post)


class Reply(_TicketVerb, frozen=True):
    """Answer on your task's ticket when your turn ends. `internal` makes it a note for staff."""

    text: str
    internal: bool = False

    def perform(self, open_turn: OpenTurn) -> str:
        if len(self.text) > MAX_REPLY_CHARS:
            raise BadInput(f"The reply is longer than {MAX_REPLY_CHARS:,} characters.", "Shorten it.")
        send = Send(open_turn.screened(self.text, "the reply"), self.internal)
        if send.internal and not outbox.has_notes(open_turn.task.key):
            raise BadInput("An issue has no internal notes.", "Use `note` for one on your task.")
        if send.internal:
            open_turn.plan(sends=(send,))
            return "The note will be added after your turn."
        # A role that reads a late message or repairs its work answers again, and the customer gets one answer.
        planned = open_turn.memo.effects.sends
        notes = tuple(each for each in planned if each.internal)
        open_turn.memo.effects = replace(open_turn.memo.effects, sends=(*notes, send))
        with open_turn.workspace.read() as snapshot:
            what_happens = _WHAT_HAPPENS[outbox.mode(snapshot, open_turn.role.name, open_turn.task.key)]
        if notes != planned:
            return f"{what_happens} It replaces your earlier reply in this turn."
        return what_happens


VERBS: tuple[type[Verb], ...] = (Ticket, Reply)
