"""A workspace: the store, with the rules that every transaction applies."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from datetime import datetime, tzinfo
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import msgspec

from covey.actor import THE_AUTHOR, Actor
from covey.engine import background_transfer
from covey.errors import BadFile, BadInput, Busy, CoveyError, NoBranch, Obstructed, Offline, Refused, Stalled
from covey.protocol.layout import is_protocol
from covey.protocol.snapshot import Draft
from covey.protocol.team.team import Team
from covey.store import offline_queue
from covey.store.cache.snapshot import CachedSnapshot
from covey.store.clone import clone_id
from covey.store.git import anchors
from covey.store.git.worktree import Entries
from covey.store.patience import FILING, GLANCE, PATIENT, SECOND_FILING, SECOND_GLANCE
from covey.store.repo_paths import find_repo
from covey.store.store import Clock, Store, system_clock

if TYPE_CHECKING:
    from covey.checks.guard import Guard
    from covey.engine.checkout.pickup import Pickup
    from covey.protocol.offline_queue import Filing

T = TypeVar("T")

PATIENCE = 10.0
"""Seconds that a command waits for a lock, a merge or a rebase."""
_SAME_COMMAND_SECONDS = 2.0


class Filed(NamedTuple):
    new: list[bool]
    queued: bool
    """They could not be committed, and wait in this clone."""


class _EditInTheWay(Busy):
    """An uncommitted edit blocks the commit. Nothing is queued behind it, since only the author can clear it."""


class Workspace:
    def __init__(
        self,
        folder: Path,
        clock: Clock = system_clock,
        warn: Callable[[str], None] = lambda text: None,
        actor: Actor = THE_AUTHOR,
    ) -> None:
        """`warn` gets what the user should know beside a command's result. `actor` is who it is opened for."""
        self.actor = actor
        self.store = Store(find_repo(folder), clock, warn)
        self.repo = self.store.repo
        self.root = self.store.repo.root
        self.warn = warn
        self._last_stall: tuple[float, Stalled] | None = None

    def __enter__(self) -> "Workspace":
        return self

    def __exit__(self, *_: object) -> None:
        self.store.close()

    def now(self) -> datetime:
        return self.store.clock()

    def named_zone(self) -> tzinfo | None:
        """The workspace's `timezone`. Nothing if covey.yaml names none or cannot be read."""
        with self.store.read_few() as snapshot, suppress(BadFile, BadInput):
            if snapshot.team.config.timezone:
                return snapshot.team.config.zone
        return None

    def local_now(self) -> datetime:
        """`now` in the zone in which times are shown to a person."""
        return self.now().astimezone(self.named_zone())

    @cached_property
    def clone(self) -> str:
        """Tells this clone from every other, and says nothing about the machine."""
        return clone_id(self.repo)

    @cached_property
    def pickup(self) -> "Pickup":
        from covey.engine.checkout.pickup import Pickup

        return Pickup(self.store, self.transact)

    def guard(self, team: Team) -> "Guard":
        from covey.checks.guard import Guard

        return Guard(team.config, team.roles, os.environ, self.root)

    def refresh(self) -> None:
        """Ask the remote, if there is one, and wait only a moment."""
        try:
            self.store.glance(SECOND_GLANCE if background_transfer.is_at_work(self.repo) else GLANCE)
        except Busy as error:
            self._go_on_in_background(error)
            self.warn(f"{error} This is the state last seen.")

    def _go_on_in_background(self, error: Busy) -> None:
        """Leave the transfer to another process. A remote that is only slow would otherwise never be reached."""
        if isinstance(error, Stalled) and not self.store.patience.is_parting:
            background_transfer.start(self.repo)

    def read(self) -> AbstractContextManager[CachedSnapshot]:
        return self.store.read()

    @contextmanager
    def look(self, *, patient: bool = False) -> Iterator[CachedSnapshot]:
        """The state for a person to see: the remote's latest, with what waits in this clone to be pushed.

        A caller that decides by it is `patient`, and waits for a slow remote.
        """
        if patient:
            with suppress(Offline):
                self.store.refresh()
        else:
            self.refresh()
        lines = offline_queue.waiting(self.store)
        if not lines:
            with self.store.read() as snapshot:
                yield snapshot
            return
        with self.store.draft() as draft:
            self._apply_waiting(draft, lines)
            yield draft

    def transact(
        self,
        change: Callable[[Draft], T],
        *,
        adopt: Entries | None = None,
        fresh: bool = False,
        patience: float = PATIENCE,
    ) -> T:
        """One commit, or none if nothing changed. `change` may be called several times and must only use its draft."""
        from covey.engine.screen import CommitScreen
        from covey.protocol import automatic_rules
        from covey.protocol.turns import stray_commits

        in_the_way: list[str] = []
        passed: dict[str, bytes | None] = {}  # files with lines that wait, as they were before this commit

        def with_rules(draft: CachedSnapshot) -> T:
            draft.in_the_way = in_the_way
            draft.beside = set(passed)
            draft.screen = screen = CommitScreen(draft, self.root)
            passed.update({path: draft.read(path) for path in passed})
            if adopt is None:  # an edit may be what mends a broken covey.yaml
                _ = draft.team.config
            with suppress(BadInput):
                stray_commits.flag(draft)
            automatic_rules.apply(draft)
            draft.set_aside()
            result = change(draft)
            automatic_rules.apply(draft)
            screen.refuse_files(draft)
            return result

        deadline = time.monotonic() + patience
        told = False
        picked = set[str]()
        while True:
            try:
                result = self.store.transact(with_rules, adopt=adopt, fresh=fresh)
                if passed:
                    self.pickup.carry(passed)
                return result
            except Obstructed as error:
                paths = {path for path in error.paths if is_protocol(path)}
                if paths != set(error.paths):
                    if in_the_way:
                        raise
                    in_the_way += error.paths
                    continue
                if adopt is None and paths - picked:
                    picked |= paths
                    self.pickup.take(paths, forced=True)
                    continue
                held = (paths & self.pickup.held.keys()) - passed.keys()
                if held:
                    passed |= dict.fromkeys(held)
                    continue
                raise _EditInTheWay(
                    " ".join(self.pickup.left_alone.get(path, str(error)) for path in sorted(paths))
                ) from None
            except Busy as error:
                if isinstance(error, Offline | NoBranch) or time.monotonic() >= deadline:
                    raise
                if not told:
                    self.warn(str(error))
                told = True
                time.sleep(0.1)

    def take_in(self) -> None:
        """Give receipts to the inbox entries that others committed."""
        from covey.protocol.inbox import intake

        with self.read() as snapshot, suppress(BadFile):  # `status` names a broken inbox
            if intake.is_taken(snapshot):
                return
        self.transact(lambda draft: None, fresh=True)

    def refuse_secrets_and_names(self, text: str, label: str) -> None:
        """Refuse words of the author's that hold a secret or a forbidden name."""
        if text.strip():
            with self.read() as snapshot:
                guard = self.guard(snapshot.team)
            found = [finding.text for finding in guard.findings(text, label)]
            if found:
                raise Refused("\n".join(found))

    def catch_up(self, *, wait: bool = True, thorough: bool = False, patient: bool = False) -> None:
        """What every command that writes does first: commit the author's saved edits and whatever was waiting.

        Unless `patient` or `thorough`, a remote that hangs is soon given up, so that the command can queue its order.
        """
        patient = patient or thorough
        with suppress(Offline if patient else Busy), nullcontext() if patient else self._filing():
            self._commit_what_waits(PATIENCE if patient else 0, thorough=thorough)
        if wait:
            self._tell_of_saved_edits()

    def _commit_what_waits(self, patience: float, *, thorough: bool = False) -> None:
        from covey.engine.checkout.pickup import EVERYTHING

        self.replay(patience)
        paths = EVERYTHING if thorough else self.pickup.affordable()
        anchors.persist(lambda: self.pickup.take(paths, at_once=thorough))

    def _tell_of_saved_edits(self) -> None:
        for text in (*self.pickup.inbox_news, *self.pickup.left_alone.values()):
            self.warn(text)
        self.pickup.inbox_news = []

    @contextmanager
    def _filing(self) -> Iterator[None]:
        """Give a remote that hangs a few seconds, and only once in a command."""
        if self._last_stall:
            when, stall = self._last_stall
            if time.monotonic() - when < _SAME_COMMAND_SECONDS:
                raise stall
        limits = PATIENT
        if self.store.remote:
            limits = SECOND_FILING if background_transfer.is_at_work(self.repo) else FILING
        try:
            with self.store.patience.limited(limits):
                yield
        except Stalled as error:
            self._last_stall = time.monotonic(), error
            raise

    def write(self, change: Callable[[Draft], T]) -> T:
        """A transaction for one of the author's commands."""
        try:
            self._commit_what_waits(PATIENCE)
            self._tell_of_saved_edits()
            return self.transact(change)
        except Offline as error:
            error.hint = "This change is not kept for later: when the remote is back, repeat it if it is missing."
            raise

    def require_name_list(self) -> None:
        """Without a current list of forbidden names, text from outside could bring one into the history."""
        with self.read() as snapshot:
            problem = self.guard(snapshot.team).problem if snapshot.team.config.names.forbidden_file else None
        if problem:
            raise Refused(problem.message, problem.hint)

    def file(self, filings: "Sequence[Filing]") -> Filed:
        """Commit new tasks, entries and events together. If that cannot be done now, they wait on a private ref."""
        self.require_name_list()
        try:
            with self._filing():
                self.replay()
                return Filed(self.transact(lambda draft: [filing.apply(draft) for filing in filings]), False)
        except (NoBranch, _EditInTheWay):
            raise
        except Busy as error:
            with self.store.draft() as draft:
                self._apply_waiting(draft, offline_queue.waiting(self.store))
                new = [filing.apply(draft) for filing in filings]
            self.queue(filings)
            self._go_on_in_background(error)
            self.warn(f"{error} It is kept here, and goes out with the next command or dispatcher that gets through.")
            return Filed(new, True)

    def queue(self, filings: "Sequence[Filing]") -> None:
        """Keep filings in this clone until they can be committed. They are masked, since the queue is a commit too."""
        from covey.engine.screen import CommitScreen

        with self.read() as snapshot:
            masked = CommitScreen(snapshot, self.root).value(tuple(filings))
        offline_queue.add(self.store, [msgspec.json.encode(filing) for filing in masked])

    def replay(self, patience: float = PATIENCE) -> None:
        while offline_queue.waiting(self.store):
            with self.store.writing():
                lines = offline_queue.waiting(self.store)
                self.transact(partial(self._apply_waiting, lines=lines), patience=patience)
                offline_queue.remove(self.store, lines)

    def _apply_waiting(self, draft: CachedSnapshot, lines: list[bytes]) -> None:
        from covey.engine.screen import CommitScreen
        from covey.protocol.alerts import notice
        from covey.protocol.offline_queue import Filing, without_files

        for line in lines:
            filing = msgspec.json.decode(line, type=Filing)
            words = without_files(filing)
            try:
                with draft.attempt():
                    filing.apply(draft)
                    if filing != words:  # a name may have been forbidden since, and must not hold up the others
                        CommitScreen(draft, self.root).refuse_files(draft)
            except CoveyError as error:
                was = msgspec.json.encode(words).decode()
                notice.raise_(draft, f"Filed offline and no longer valid: {error} It was: {was}")
