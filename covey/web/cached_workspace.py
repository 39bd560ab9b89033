"""The workspace as the page sees it: a request never waits for the remote in order to show something."""

import threading
import time
from contextvars import ContextVar
from pathlib import Path

from covey.engine.workspace import Workspace
from covey.errors import CoveyError
from covey.store.store import Clock, system_clock

REMOTE_SECONDS = 5.0

warnings: ContextVar[list[str]] = ContextVar("warnings")
"""The workspace's warnings during the current request. They are shown with its result."""


class CachedWorkspace(Workspace):
    """Asks the remote in the background, at most every few seconds, and only while somebody looks."""

    def __init__(self, folder: Path, clock: Clock = system_clock) -> None:
        super().__init__(folder, clock, lambda text: warnings.get([]).append(text))
        self.remote_error = ""
        """Why the remote could not be asked last time."""
        self._asking = threading.Lock()
        self._ask_at = 0.0

    def refresh(self) -> None:
        if self.store.remote and time.monotonic() >= self._ask_at and self._asking.acquire(blocking=False):
            threading.Thread(target=self._ask, name="remote", daemon=True).start()

    def _ask(self) -> None:
        try:
            self.store.refresh()
            self.remote_error = ""
        except (CoveyError, OSError) as error:
            self.remote_error = str(error)
        finally:
            self._ask_at = time.monotonic() + REMOTE_SECONDS
            self._asking.release()

    def __enter__(self) -> "CachedWorkspace":
        return self

    def __exit__(self, *_: object) -> None:
        with self._asking:
            self.store.close()
