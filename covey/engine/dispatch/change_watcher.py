"""How a waiting process learns of changes: file events first, and polling behind them."""

import threading
import time
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime, timedelta

from covey.engine.checkout.pickup import EVERYTHING
from covey.engine.workspace import Workspace
from covey.errors import Offline
from covey.protocol import layout
from covey.protocol.record import NEVER
from covey.store.repo_paths import POKE

POLL_SECONDS = 0.5
"""The longest sleep. Waking costs a few file look-ups and no process."""
_SHORTEST_REMOTE_SECONDS = 0.5
_LONGEST_REMOTE_SECONDS = 15.0
"""The remote is asked often after a change, and less and less often while nothing happens."""
_BUSY_REMOTE_SECONDS = 3.0
_AWAY_REMOTE_SECONDS = 60.0
"""The longest pause while the remote is away. Asking in vain costs as much as getting an answer."""
_SCAN_SECONDS = 3.0
_SCAN_SHARE = 2000
"""A scan for edits that raised no event waits this many times its own duration."""
_MOST_PATHS = 200


class ChangeWatcher:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._woken = threading.Event()
        self._saved: set[str] = set()
        self._remote_at: datetime = NEVER
        self._remote_pause = _SHORTEST_REMOTE_SECONDS
        self._scanned = self._scan_at = NEVER
        self._stamp = ""

    def watching(self, *, events: bool = True, files: bool = True) -> AbstractContextManager[object]:
        if not events:
            return nullcontext()
        from covey.store.watch import Watcher

        def heard(what: str) -> None:
            if what == POKE:
                self.ask_remote_soon()
            elif what:
                self._saved.add(what)
            self._woken.set()

        return Watcher(self._workspace.store, heard, files=files)

    def wake(self) -> None:
        self._woken.set()

    def ask_remote_soon(self) -> None:
        self._remote_at = NEVER
        self._remote_pause = _SHORTEST_REMOTE_SECONDS

    def sleep(self, most: float = POLL_SECONDS) -> None:
        restless = (self._workspace.pickup.restless(path) for path in list(self._saved)[:5])
        self._woken.wait(max(0.0, min(most, POLL_SECONDS, *(seconds for seconds in restless if seconds))))
        self._woken.clear()

    def poll_remote(self, *, busy: bool = False) -> bool:
        """Returns whether the remote was asked. Raises `Offline` and `RemoteRefused`."""
        store = self._workspace.store
        now = self._workspace.now()
        if store.remote is None:
            return False
        stamp = store.stamp()
        if self._stamp != stamp:
            self._stamp = stamp
            self._remote_pause = _SHORTEST_REMOTE_SECONDS
            self._remote_at = min(self._remote_at, now + timedelta(seconds=self._remote_pause))
        if now < self._remote_at <= now + timedelta(seconds=self._remote_pause):
            return False
        pause = self._remote_pause
        self._ask_after(min(pause * 1.2, _BUSY_REMOTE_SECONDS if busy else _LONGEST_REMOTE_SECONDS))
        try:
            store.refresh()
        except Offline:
            waited = (self._workspace.now() - now).total_seconds()
            self._ask_after(min(max(pause, waited) * 2, _LONGEST_REMOTE_SECONDS if busy else _AWAY_REMOTE_SECONDS))
            raise
        return True

    def _ask_after(self, seconds: float) -> None:
        self._remote_pause = seconds
        self._remote_at = self._workspace.now() + timedelta(seconds=seconds)

    def pick_up(self, *, patient: bool = True) -> None:
        pickup = self._workspace.pickup
        now = self._workspace.now()
        heard = self._saved
        self._saved = set()
        try:
            paths = pickup.touched({*heard, *layout.FILES})
            if not self._scanned <= now < self._scan_at or len(paths) > _MOST_PATHS:
                started = time.monotonic()
                heard = pickup.take(EVERYTHING, patient=patient, at_once=not patient)
                pause = max(_SCAN_SECONDS, min(time.monotonic() - started, 0.15) * _SCAN_SHARE)
                self._scanned = now
                self._scan_at = now + timedelta(seconds=pause)
            else:
                restless = {path for path in paths if patient and pickup.restless(path)}
                heard = restless | (pickup.take(paths - restless, patient=patient) if paths - restless else set())
        finally:
            self._saved |= heard

    @property
    def has_saves(self) -> bool:
        return bool(self._workspace.pickup.touched(set(self._saved)))
