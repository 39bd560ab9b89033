"""Getting one outgoing message to its ticket exactly once."""

from datetime import datetime, timedelta

from covey.engine.dispatch.taking_back import first_seen
from covey.engine.screen import for_sending
from covey.engine.tickets import contents, last_look
from covey.engine.workspace import Workspace
from covey.outside.api import TIMEOUT
from covey.outside.contract import Addressable, Declined, Filer, HelpDesk, Thread, Unavailable, Unclear
from covey.outside.sealing import OtherToken
from covey.protocol.formats.text import fold, new_id
from covey.protocol.settings.sources import Source
from covey.protocol.snapshot import Draft
from covey.protocol.tasks import event_waits
from covey.protocol.tasks.event import Event
from covey.protocol.tickets import holding_back, outbox, unanswered
from covey.protocol.tickets.content import MessageContent
from covey.protocol.tickets.outbox import MAX_ATTEMPTS, Outgoing, Stage

_START_WITHIN = timedelta(seconds=30)
"""A claim that is older when its request would start, as after the machine slept, is left to lapse."""


def lapses_at(workspace: Workspace, message: Outgoing, grace: float) -> datetime:
    """When a claim's request can no longer be on its way, by this clone's own clock."""
    return first_seen(workspace, f"{message.id} {message.claim}") + _START_WITHIN + timedelta(seconds=TIMEOUT + grace)


class Sender:
    """It asks the system first, claims by commit second, and sends last."""

    def __init__(
        self, workspace: Workspace, connector: Addressable, message: Outgoing, source: Source | None = None
    ) -> None:
        """The token of `source` opens a sealed message."""
        self._workspace = workspace
        self._source = source
        self._connector = connector
        self._message = message

    def send(self, *, may_claim: bool) -> None:
        """Without `may_claim` it only looks whether the message has arrived. Raises `Unavailable`."""
        message = self._message
        try:
            thread = self._connector.read(message.key)
        except Declined as error:
            if last_look.may_have_filed(message):  # into a group that the token cannot see
                self._arrived(ended_ticket=True)
            elif may_claim:
                self._move(Stage.FAILED, error.message)
            return
        if last_look.has_arrived(message, thread):
            self._finish(thread)
        elif may_claim:
            self._send_if_fit(thread)

    def _send_if_fit(self, thread: Thread) -> None:
        message = self._message
        if thread.ended and message.task:  # the link to a pull request is worth posting anyway
            return self._move(Stage.CANCELLED, f"{thread.ended.title}.", thread.ended)
        if message.can_be_outdated and last_look.is_answered_by_person(message, thread):
            return self._move(Stage.CANCELLED, "A person has answered meanwhile.")
        outdated = last_look.why_outdated(message, thread)
        if outdated and not self._is_all_answered(thread):
            return self._give_back(thread, outdated)
        if last_look.would_bury_next_customer(message, thread):
            return self._move(Stage.FAILED, "The customer of a merged ticket still waits there. Answer them yourself.")
        if message.attempts >= MAX_ATTEMPTS:
            return self._move(Stage.FAILED, f"It did not arrive in {MAX_ATTEMPTS} attempts.")
        try:
            content = contents.opened(self._source, message)
        except OtherToken as error:
            return self._give_back(thread, error.message)
        if for_sending(self._workspace.store, str(content)) != str(content):  # a reply with gaps is none to send
            return self._move(Stage.FAILED, "It holds a secret or a forbidden name.")
        claimed_at = self._claim()
        if claimed_at and self._workspace.now() - claimed_at <= _START_WITHIN:
            self._attempt(content)
        return None

    def _is_all_answered(self, thread: Thread) -> bool:
        """A merge can bring mail that is answered already. Another turn for the filing would only answer it twice."""
        if thread.standing is None or not self._message.after:
            return False
        with self._workspace.read() as snapshot:
            return not unanswered.waiting(snapshot, thread.standing)

    def _request(self, content: MessageContent) -> None:
        message = self._message
        text = contents.as_posted(message, content)
        if content.filing is None or message.is_draft:
            self._connector.send(message.key, text, message.id, internal=message.internal)
        elif isinstance(self._connector, Filer):
            self._connector.file(message.key, content.filing, text, message.id)
        else:
            raise Declined(f"{message.key} cannot be filed.")

    def _attempt(self, content: MessageContent) -> None:
        message = self._message
        try:
            self._request(content)
        except Unclear:
            raise
        except Unavailable as error:
            self._move(Stage.QUEUED if message.attempts < MAX_ATTEMPTS else Stage.FAILED, error.message)
            raise
        except Declined as error:
            self._move(Stage.FAILED, error.message)
            raise
        if not (last_look.files_ticket(message) and isinstance(self._connector, HelpDesk)):
            return self._arrived()
        try:
            thread = self._connector.read(message.key)
        except Declined:
            return self._arrived(ended_ticket=True)
        return self._finish(thread)

    def _finish(self, thread: Thread) -> None:
        """A message that the customer wrote just before the team closed the ticket would be buried with it."""
        has_ended = last_look.files_ticket(self._message) and thread.ended is not None
        is_buried = has_ended and last_look.has_new_question(self._message, thread) and self._set_state_of(thread)
        if is_buried and isinstance(self._connector, HelpDesk):
            self._connector.reopen(self._message.key)
        self._arrived(ended_ticket=has_ended)

    def _set_state_of(self, thread: Thread) -> bool:
        """Whether the ticket's present state is this message's doing."""
        try:
            filing = contents.opened(self._source, self._message).filing
        except OtherToken:
            return False
        return filing is not None and fold(filing.state) == thread.filed.state

    def _give_back(self, thread: Thread, why: str) -> None:
        def change(draft: Draft) -> None:
            message = self._unchanged(draft)
            if message:
                for event in unanswered.events(draft, thread.standing) if thread.standing else ():
                    event_waits.receive(draft, event)
                holding_back.give_back(draft, message, why)

        self._workspace.transact(change)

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
                    event_waits.receive(draft, unanswered.as_new(draft, event, message.id))

        self._workspace.transact(change)

    def _arrived(self, *, ended_ticket: bool = False) -> None:
        def change(draft: Draft) -> None:
            message = draft.get(Outgoing, self._message.id)
            if message and message.state is not Stage.SENT:
                outbox.move(draft, message, Stage.SENT, ended_ticket=ended_ticket)

        self._workspace.transact(change)
