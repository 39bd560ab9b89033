"""A workspace: the store, with the rules that every transaction applies."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import msgspec

from covey.errors import BadFile, BadInput, Busy, CoveyError, Obstructed, Offline, Refused
from covey.protocol.layout import is_protocol
from covey.protocol.snapshot import Draft
from covey.protocol.team import Team
from covey.protocol.text import new_id
from covey.store import pending
from covey.store.site import digest, find_site
from covey.store.store import Clock, Store, system_clock
from covey.store.view import View
from covey.store.worktree import Entries

if TYPE_CHECKING:
    from covey.checks.guard import Guard
    from covey.engine.pickup import Pickup
    from covey.protocol.filings import Filing

T = TypeVar("T")

PATIENCE = 10.0
"""Seconds that a command waits for a lock, a merge or a rebase."""


class Filed(NamedTuple):
    new: list[bool]
    queued: bool
    """The remote was away: they wait in this clone."""


class Workspace:
    def __init__(
        self, folder: Path, clock: Clock = system_clock, warn: Callable[[str], None] = lambda text: None
    ) -> None:
        """`warn` gets what the user should know beside a command's result."""
        self.store = Store(find_site(folder), clock, warn)
        self.site, self.root, self.warn = self.store.site, self.store.site.root, warn

    def __enter__(self) -> "Workspace":
        return self

    def __exit__(self, *_: object) -> None:
        self.store.close()

    def now(self) -> datetime:
        return self.store.clock()

    @cached_property
    def clone(self) -> str:
        """Tells this clone from every other, and says nothing about the machine."""
        with self.store.writing():
            if not (secret := self.site.recall("clone")):
                self.site.keep("clone", secret := new_id(16))
        return "c" + digest(secret, str(self.site.common))[:7]

    @cached_property
    def pickup(self) -> "Pickup":
        from covey.engine.pickup import Pickup

        return Pickup(self)

    def guard(self, team: Team) -> "Guard":
        from covey.checks.guard import Guard

        return Guard(team.config, team.roles, os.environ, self.root)

    def refresh(self) -> bool:
        """Ask the remote, if there is one. Returns whether the view is current."""
        try:
            self.store.refresh()
        except Offline as error:
            self.warn(f"{error} This is the state last seen.")
            return False
        return True

    def read(self) -> AbstractContextManager[View]:
        return self.store.read()

    @contextmanager
    def look(self) -> Iterator[View]:
        """The state for a person to see: the remote's latest, with what waits in this clone to be pushed."""
        self.refresh()
        if not pending.waiting(self.store):
            with self.store.read() as snapshot:
                yield snapshot
            return
        with self.store.draft() as draft:
            self._apply_waiting(draft)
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
        from covey.protocol import settling, strays

        in_the_way: list[str] = []

        def whole(draft: View) -> T:
            draft.in_the_way = in_the_way
            if adopt is None:  # an edit may be what mends a broken covey.yaml
                _ = draft.team.config
            with suppress(BadInput):
                strays.flag(draft)
            settling.settle(draft)
            draft.set_aside()
            result = change(draft)
            settling.settle(draft)
            return result

        deadline, told, picked = time.monotonic() + patience, False, set[str]()
        while True:
            try:
                return self.store.transact(whole, adopt=adopt, fresh=fresh)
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
                raise Busy(" ".join(self.pickup.left_alone.get(path, str(error)) for path in sorted(paths))) from None
            except Busy as error:
                if isinstance(error, Offline) or time.monotonic() >= deadline:
                    raise
                if not told:
                    self.warn(str(error))
                told = True
                time.sleep(0.1)

    def take_in(self) -> None:
        """Give receipts to the inbox entries that others committed."""
        from covey.protocol import intake

        with self.read() as snapshot, suppress(BadFile):  # `status` names a broken inbox
            if intake.is_taken(snapshot):
                return
        self.transact(lambda draft: None, fresh=True)

    def screen(self, text: str, label: str) -> None:
        """Refuse words of the author's that hold a secret or a forbidden name."""
        if text.strip():
            with self.read() as snapshot:
                guard = self.guard(snapshot.team)
            if found := [finding.text for finding in guard.findings(text, label) if finding.text != str(guard.problem)]:
                raise Refused("\n".join(found))

    def catch_up(self, *, wait: bool = True, thorough: bool = False) -> None:
        """What every command that writes does first: commit the author's saved edits and whatever was waiting."""
        from covey.engine.pickup import EVERYTHING

        with suppress(Offline if wait else Busy):
            self.replay()
            self.pickup.take(EVERYTHING if thorough else self.pickup.affordable())
        for problem in self.pickup.left_alone.values() if wait else ():
            self.warn(problem)

    def write(self, change: Callable[[Draft], T]) -> T:
        """A transaction for one of the author's commands."""
        self.catch_up()
        return self.transact(change)

    def file(self, filings: "Sequence[Filing]") -> Filed:
        """Commit new tasks, entries and events together; while the remote is away they wait on a private ref."""
        try:
            self.replay()
            return Filed(self.transact(lambda draft: [filing.apply(draft) for filing in filings]), False)
        except Offline as error:
            with self.store.draft() as draft:
                self._apply_waiting(draft)
                new = [filing.apply(draft) for filing in filings]
                pending.add(self.store, [msgspec.json.encode(filing) for filing in filings])
            self.warn(f"{error} It is kept here, and goes out with the next command that reaches the remote.")
            return Filed(new, True)

    def replay(self) -> None:
        if pending.waiting(self.store):
            with self.store.writing():
                self.transact(self._apply_waiting)
                pending.clear(self.store)

    def _apply_waiting(self, draft: Draft) -> None:
        from covey.protocol import notice
        from covey.protocol.filings import Filing

        for line in pending.waiting(self.store):
            try:
                msgspec.json.decode(line, type=Filing).apply(draft)
            except CoveyError as error:
                notice.raise_(draft, f"Filed offline and no longer valid: {error} It was: {line.decode()}")
