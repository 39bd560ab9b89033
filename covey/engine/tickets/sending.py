"""Getting one outgoing message to its ticket exactly once."""

from datetime import datetime, timedelta

from covey.engine.dispatch.taking_back import first_seen
from covey.engine.screen import for_sending
from covey.engine.workspace import Workspace
from covey.outside.api import TIMEOUT
from covey.outside.contract import Connector, Declined, Unavailable, Unclear
from covey.protocol.formats.text import new_id
from covey.protocol.snapshot import Draft
from covey.protocol.tasks import event_waits
from covey.protocol.tasks.event import Event
from covey.protocol.tickets import outbox
from covey.protocol.tickets.outbox import MAX_ATTEMPTS, Outgoing, Stage

_START_WITHIN = timedelta(seconds=30)
"""A claim that is older when its request would start, as after the machine slept, is left to lapse."""


def lapses_at(workspace: Workspace, message: Outgoing, grace: float) -> datetime:
    """When a claim's request can no longer be on its way, by this clone's own clock."""
    return first_seen(workspace, f"{message.id} {message.claim}") + _START_WITHIN + timedelta(seconds=TIMEOUT + grace)


class Sender:
    """It asks the system first, claims by commit second, and sends last."""

    def __init__(self, workspace: Workspace, connector: Connector, message: Outgoing) -> None:
        self._workspace = workspace
        self._connector = connector
        self._message = message

    def send(self, *, may_claim: bool) -> None:
        """Without `may_claim` it only looks whether the message has arrived. Raises `Unavailable`."""
        message = self._message
        try:
            thread = self._connector.read(message.key)
        except Declined as error:
            if not may_claim:
                return None
            return self._move(Stage.FAILED, error.message)
        if any(post.marker == message.id for post in thread.posts):
            return self._arrived()
        if not may_claim:
            return None
        if thread.ended:
            return self._move(Stage.CANCELLED, f"{thread.ended.title}.", thread.ended)
        if message.attempts >= MAX_ATTEMPTS:
            return self._move(Stage.FAILED, f"It did not arrive in {MAX_ATTEMPTS} attempts.")
        if for_sending(self._workspace.store, message.body) != message.body:  # a reply with gaps is none to send
            return self._move(Stage.FAILED, "It holds a secret or a forbidden name.")
        claimed_at = self._claim()
        if claimed_at and self._workspace.now() - claimed_at <= _START_WITHIN:
            self._attempt()
        return None

    def _attempt(self) -> None:
        message = self._message
        try:
            self._connector.send(message.key, message.body, message.id, internal=message.internal)
        except Unclear:
            raise
        except Unavailable as error:
            self._move(Stage.QUEUED if message.attempts < MAX_ATTEMPTS else Stage.FAILED, error.message)
            raise
        except Declined as error:
            self._move(Stage.FAILED, error.message)
            raise
        self._arrived()

    def _unchanged(self, draft: Draft) -> Outgoing | None:
        """The message, unless another dispatcher or the author has moved it since it was read."""
        was = self._message
        now = draft.get(Outgoing, self._message.id)
        return now if now and (now.state, now.claim) == (was.state, was.claim) else None

    def _claim(self) -> datetime | None:
        claim = new_id()
        began = self._workspace.now()

        def change(draft: Draft) -> Outgoing | None:
            nonlocal began
            message = self._unchanged(draft)
            if not message:
                return draft.get(Outgoing, self._message.id)
            why = outbox.obsolete(draft, message)
            if why:
                return outbox.move(draft, message, Stage.CANCELLED, why)
            if outbox.is_paused(draft, message):
                return None
            began = draft.now
            return outbox.move(draft, message, Stage.SENDING, claim=claim, attempts=message.attempts + 1)

        message = self._workspace.transact(change)
        if not message or (message.state, message.claim) != (Stage.SENDING, claim):
            return None
        self._message = message
        return began

    def _move(self, stage: Stage, reason: str, event: Event | None = None) -> None:
        def change(draft: Draft) -> None:
            message = self._unchanged(draft)
            if message:
                outbox.move(draft, message, stage, reason)
                if event:
                    event_waits.receive(draft, event)

        self._workspace.transact(change)

    def _arrived(self) -> None:
        def change(draft: Draft) -> None:
            message = draft.get(Outgoing, self._message.id)
            if message and message.state is not Stage.SENT:
                outbox.move(draft, message, Stage.SENT)

        self._workspace.transact(change)
