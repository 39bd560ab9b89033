"""Taking in what webhooks deliver. A delivery is committed before it is acknowledged."""

import os
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from typing import NamedTuple

from covey.engine.tickets.polling import of_projects, unstaffed, worth_storing
from covey.engine.workspace import Workspace
from covey.errors import BadInput, Busy, CoveyError
from covey.outside import connectors
from covey.outside.contract import Incoming, IncomingEvent, Webhook, WebhookRequest
from covey.protocol.formats.text import fold
from covey.protocol.offline_queue import NewEvent
from covey.protocol.settings.sources import Source, SourceKind, address, flaw, resolved
from covey.protocol.team.team import Team
from covey.store.watch import poke

_LINGER_SECONDS = 0.03
_SETTINGS_SECONDS = 1.0
"""A burst must not wait for the repository once for each delivery just to learn its source's settings."""


class Unknown(CoveyError):
    """No source of that name takes webhooks."""


class Unproven(CoveyError):
    """The signature or the token is wrong."""


class Malformed(CoveyError):
    """Sending the same body again will not help."""


class WebhookAnswer(NamedTuple):
    events: int
    new: int


class _OpenSource(NamedTuple):
    source: Source
    webhook: Webhook
    projects: set[str]
    """The repositories that the service for changes reads itself. A delivery only wakes it."""


def _secret(source: Source) -> str:
    return os.environ.get(source.secret_env, "").strip()


def _repository(incoming: Incoming) -> str:
    repository, _ = address(incoming.event.key if isinstance(incoming, IncomingEvent) else incoming.key)
    return repository


def _why_shut(team: Team, source: Source) -> str:
    if source.secret_env and not _secret(source):
        return (
            f"The source `{source.name}` has no secret: the variable {source.secret_env} is not set. "
            "Set it to the webhook's secret, or remove `secret_env:` from a source that only polls."
        )
    return flaw(source, team.config.sources, team.config.projects) or unstaffed(team, source)


class Receiver:
    """Threads deliver at once; whoever comes while a commit is being made shares the next one."""

    def __init__(self, workspace: Workspace) -> None:
        """Raises `BadInput` if sources are shut and none is left that takes deliveries."""
        self._workspace = workspace
        self._open: dict[str, _OpenSource] = {}
        self._shut: dict[str, str] = {}
        self._read_at = 0.0
        self._senders = 0
        self._waiting: list[tuple[Sequence[Incoming], Future[WebhookAnswer]]] = []
        self._queue_lock = threading.Lock()
        self._commit_lock = threading.Lock()
        workspace.refresh()
        workspace.catch_up(wait=False)  # a source that was just typed counts
        self._read_settings()
        if self._shut and not self._open:
            raise BadInput("\n".join(self._shut.values()))
        for why in self._shut.values():
            workspace.warn(f"{why} Until then its deliveries are turned away.")
        for source, _, _ in self._open.values():
            if source.kind is SourceKind.ZAMMAD and not (source.token_env or source.keep_text):
                workspace.warn(f"Roles get only ids from `{source.name}`. Add `token_env:`, or `keep_text: true`.")

    def _read_settings(self) -> None:
        self._read_at = time.monotonic()
        with self._workspace.read() as snapshot:
            team = snapshot.team
        sources = resolved(team.config.sources)
        known = {opened.source: opened.webhook for opened in self._open.values()}
        self._shut = {fold(each.name): why for each in sources if (why := _why_shut(team, each))}
        self._open = {
            fold(each.name): _OpenSource(
                each,
                known.get(each) or connectors.webhook(each, self._workspace.now),
                of_projects(self._workspace, team, each),
            )
            for each in sources
            if each.secret_env and fold(each.name) not in self._shut
        }

    def deliver(self, name: str, delivery: WebhookRequest) -> WebhookAnswer:
        """Any `CoveyError` but this module's own means that the sender should try again."""
        if time.monotonic() - self._read_at > _SETTINGS_SECONDS:
            self._read_settings()
        why = self._shut.get(fold(name))
        if why:
            raise CoveyError(why)
        opened = self._open.get(fold(name))
        if not opened:
            raise Unknown("No such source takes webhooks.")
        if not opened.webhook.proves(delivery, _secret(opened.source)):
            raise Unproven("The signature or token is wrong.")
        try:
            incoming = opened.webhook.events(delivery)
        except BadInput as error:
            raise Malformed(str(error)) from None
        if opened.projects or opened.webhook.is_push(delivery):
            poke(self._workspace.store)
        if opened.projects:
            incoming = [each for each in incoming if _repository(each) not in opened.projects]
        return self._store(incoming) if incoming else WebhookAnswer(0, 0)

    def _store(self, incoming: Sequence[Incoming]) -> WebhookAnswer:
        answer = Future[WebhookAnswer]()
        with self._queue_lock:
            self._waiting.append((incoming, answer))
            is_first = len(self._waiting) == 1
        if is_first:
            with self._commit_lock:
                self._linger()
                with self._queue_lock:
                    batch = self._waiting
                    self._waiting = []
                self._commit(batch)
                self._senders = len(batch) + len(self._waiting)
        return answer.result()

    def _linger(self) -> None:
        """In a burst, the senders that were just answered are about to deliver again."""
        deadline = time.monotonic() + _LINGER_SECONDS
        while len(self._waiting) < self._senders and time.monotonic() < deadline:
            time.sleep(0.002)

    def _file(self, filings: list[NewEvent]) -> list[bool]:
        """GitHub and Gitea deliver only once, so what comes during the author's merge or rebase waits in the clone."""
        workspace = self._workspace
        try:
            return workspace.file(filings).new
        except Busy as error:
            workspace.queue(filings)
            workspace.warn(f"{error} Deliveries are kept, and the next dispatcher or command commits them.")
            return [True] * len(filings)

    def _commit(self, batch: list[tuple[Sequence[Incoming], Future[WebhookAnswer]]]) -> None:
        workspace = self._workspace
        incoming = [event for delivered, _ in batch for event in delivered]
        try:
            needs_latest = any(not isinstance(each, IncomingEvent) or each.if_handled for each in incoming)
            with workspace.look(patient=True) if needs_latest else workspace.read() as snapshot:
                worth = worth_storing(snapshot, incoming)
            events = [event for each in worth for event in each]
            filed = self._file([NewEvent(event) for event in events]) if events else []
        except Exception as error:
            if isinstance(error, BadInput) and len(batch) > 1:  # one bad delivery must not spoil the others
                for one in batch:
                    self._commit([one])
                return
            for _, answer in batch:
                answer.set_exception(error)
            return
        are_new = iter(filed)
        new_counts = iter([sum(next(are_new) for _ in each) for each in worth])
        for delivered, answer in batch:
            new = sum(next(new_counts) for _ in delivered)
            answer.set_result(WebhookAnswer(max(len(delivered), new), new))
