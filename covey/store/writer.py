"""One writer at a time in a clone, and reads that do not wait for its transfers."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, NamedTuple

from covey.errors import Stalled
from covey.store.patience import Patience
from covey.store.remote.pace import Pace
from covey.store.repo_paths import RepoPaths, lstat, peek, try_lock


class Transfer(NamedTuple):
    """What the lock's holder is doing on the network, if anything, and for how long so far."""

    doing: str = ""
    seconds: float = 0.0


class WriterLock:
    """The system frees it when its holder dies. During a transfer, its file says what the holder is doing."""

    def __init__(self, repo: RepoPaths, patience: Patience) -> None:
        self._path = repo.state / "lock"
        self._patience = patience
        self.reading = threading.RLock()
        """Held by the thread that uses the cache. A writer holds it too, except during a transfer."""
        self.pace: Pace | None = None
        """Set by a dispatcher."""
        self._file: IO[bytes] | None = None
        self._owner: int | None = None

    @contextmanager
    def held(self, *, paced: bool = True) -> Iterator[None]:
        """It nests. A `paced` writer first waits out the gap between pushes; one that will not push need not."""
        if self._owner == threading.get_ident():
            yield
            return
        file = self._acquire(paced)
        self._file = file
        self._owner = threading.get_ident()
        try:
            yield
        finally:
            self._file = self._owner = None
            file.close()
            self.reading.release()

    def _is_in_gap(self) -> bool:
        return self.pace is not None and time.monotonic() < self.pace.gap_ends and not self._patience.is_parting

    def _try_lock(self) -> IO[bytes] | None:
        self._path.parent.mkdir(exist_ok=True)
        file = try_lock(self._path)
        if file and file.tell():  # its last holder died in a transfer
            file.truncate(0)
        return file

    def _acquire(self, paced: bool) -> IO[bytes]:
        began = time.monotonic()
        while True:
            self.reading.acquire()
            file = None
            try:
                is_in_gap = paced and self._is_in_gap()
                file = None if is_in_gap else self._try_lock()
            finally:
                if file is None:
                    self.reading.release()
            if file:
                return file
            waited = time.monotonic() - began
            if not is_in_gap:
                self._report_or_give_up(waited)
            time.sleep(0.002 if waited < 1 else 0.02)

    def transfer(self) -> Transfer:
        doing = peek(self._path).decode(errors="replace")
        found = lstat(self._path)
        return Transfer(doing, time.time() - found.st_mtime) if doing and found else Transfer()

    def _report_or_give_up(self, waited: float) -> None:
        limits = self._patience.limits
        doing, age = self.transfer()
        if waited > limits.writer or age > limits.other_transfer or (self._patience.has_run_out and waited > 0.2):
            raise Stalled(f"Another covey in this clone is still {doing or 'writing'}.")
        if self._owner is None:  # a thread of this process says for itself what it waits for
            self._patience.tell(f"Waiting for another covey in this clone, which is {doing or 'writing'}.", waited)

    @contextmanager
    def transferring(self, doing: str) -> Iterator[None]:
        """Lets other threads read meanwhile. The caller has no transaction open on the cache."""
        file = self._file
        if file is None or self._owner != threading.get_ident():
            yield
            return
        with suppress(OSError):  # the disk is full
            os.write(file.fileno(), doing.encode(errors="replace"))
        self.reading.release()
        try:
            yield
        finally:
            self.reading.acquire()
            file.truncate(0)
