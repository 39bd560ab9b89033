"""A dispatcher's housekeeping. It runs in a thread that no turn waits for."""

import gc
import threading
import time
from collections.abc import Callable
from datetime import timedelta

from covey.engine.cleaning import lifetimes
from covey.engine.turns import run_log
from covey.engine.workspace import Workspace
from covey.errors import CoveyError
from covey.store import housekeeping

_LOOK_SECONDS = 1.0
"""Between rounds, while commits come in."""
_RETRY_SECONDS = 60.0
_FIRST_SWEEP = timedelta(minutes=1)
_SWEEP = timedelta(hours=1)
_NEW_OBJECTS = 5000
"""Python's, of which a turn leaves about 200 in cycles. The entry point makes Python's own collections rare."""
_PARTING_SECONDS = 3.0
_M_ARENA_MAX = -8


def _ask_glibc(function: str, *arguments: int) -> None:
    """Other C libraries lack these functions."""
    import ctypes

    library = ctypes.CDLL(None)
    if hasattr(library, function):
        getattr(library, function)(*arguments)


def _share_one_heap() -> None:
    """glibc gives threads heaps of their own, and each grows to the most that was ever in it."""
    _ask_glibc("mallopt", _M_ARENA_MAX, 1)


def _free_memory() -> None:
    """glibc keeps freed memory until it is asked to give it back."""
    gc.collect()
    _ask_glibc("malloc_trim", 0)


class Housekeeper:
    def __init__(self, workspace: Workspace, say: Callable[[str], None]) -> None:
        _share_one_heap()
        self._workspace = workspace
        self._say = say
        self._thread: threading.Thread | None = None
        self._stamp = workspace.store.stamp()
        """Of the branch, at the last round."""
        self._look_at = time.monotonic() + _LOOK_SECONDS
        self._sweep_at = workspace.now() + _FIRST_SWEEP
        self._pack_at = 0.0

    def start_if_due(self) -> None:
        if time.monotonic() < self._look_at:
            return
        self._look_at = time.monotonic() + _LOOK_SECONDS
        if gc.get_count()[0] > _NEW_OBJECTS:
            _free_memory()
        if self._thread and self._thread.is_alive():
            return
        now = self._workspace.now()
        if now >= self._sweep_at:
            self._sweep_at = now + _SWEEP
            self._start(sweeps=True)
        elif self._stamp != self._workspace.store.stamp():
            self._start(sweeps=False)

    def finish(self, *, sweeps: bool) -> None:
        """One more round, for those who run only short commands. A slow git goes on after covey has ended."""
        if not self._wait():
            return
        if sweeps:
            self._sweep()
        self._start(sweeps=False)
        self._wait()

    def _wait(self) -> bool:
        """Returns whether the round has ended."""
        if self._thread is None:
            return True
        self._thread.join(_PARTING_SECONDS)
        return not self._thread.is_alive()

    def _start(self, *, sweeps: bool) -> None:
        self._stamp = self._workspace.store.stamp()
        self._thread = threading.Thread(target=self._round, args=(sweeps,), daemon=True)
        self._thread.start()

    def _round(self, sweeps: bool) -> None:
        try:
            if sweeps:
                self._sweep()
            self._pack()
        except (CoveyError, OSError) as error:
            self._pack_at = time.monotonic() + _SWEEP.total_seconds()
            self._say(f"housekeeping: {error}")

    def _sweep(self) -> None:
        run_log.prune(self._workspace.repo)
        lifetimes.free_expired(self._workspace)
        for repo in (self._workspace.repo, *housekeeping.project_clones(self._workspace.repo)):
            housekeeping.remove_leftovers(repo)

    def _pack(self) -> None:
        if time.monotonic() < self._pack_at:
            return
        now = self._workspace.now().timestamp()
        clones = housekeeping.project_clones(self._workspace.repo)
        for repo in filter(housekeeping.needs_packing, (self._workspace.repo, *clones)):
            if not housekeeping.pack(repo, now):
                self._pack_at = time.monotonic() + _RETRY_SECONDS
            elif repo in clones:
                housekeeping.pack_refs(repo)
