"""Finishing, in a process of its own, the transfer that a command would not wait for."""

import sys
import threading
from contextlib import suppress
from typing import IO

from covey.store.repo_paths import RepoPaths, try_lock


def _lock(repo: RepoPaths) -> IO[bytes] | None:
    repo.state.mkdir(exist_ok=True)
    return try_lock(repo.state / "background")


def is_at_work(repo: RepoPaths) -> bool:
    if not (repo.state / "background").exists():
        return False
    lock = _lock(repo)
    if lock:
        lock.close()
    return lock is None


def start(repo: RepoPaths) -> None:
    """Start the transfer, unless one is at work. It ends once the remote has answered or has been given up."""
    import subprocess  # a read from the cache starts no process, and does not pay for this

    with suppress(OSError):
        lock = _lock(repo)
        if lock is None:
            return
        with lock:
            child = subprocess.Popen(
                [sys.executable, "-m", "covey.engine.background_main", repo.root],
                cwd="/",  # Python imports from its current folder, and roles write to the workspace
                stdin=lock,  # which passes the lock on
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        threading.Thread(target=child.wait, daemon=True).start()
