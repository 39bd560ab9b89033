"""Waiting for a `git commit` that may have read the index which covey has just replaced.

`git commit` reads the index before it locks it. If it then found the lock free, it would write the old index back,
and the author's next commit would undo covey's.
"""

import os
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import psutil


def _is_commit(process: psutil.Process) -> bool:
    words = pairwise(process.cmdline())
    return next((word for last, word in words if not word.startswith("-") and last not in ("-c", "-C")), "") == "commit"


def _is_past_the_lock(process: psutil.Process) -> bool:
    """git names the index to the editor and to the hooks, and starts those after it has written it."""
    for child in process.children():
        with suppress(psutil.Error):
            if "GIT_INDEX_FILE" in child.environ():
                return True
    return False


def outwait(root: Path, seconds: float) -> None:
    """Called with the index locked, so each of them gives up as soon as it gets there."""
    deadline = time.monotonic() + seconds
    for process in psutil.process_iter(["name"]):
        with suppress(psutil.Error, OSError):  # it has ended
            if process.info["name"] == "git" and _is_commit(process):
                while os.path.samefile(process.cwd(), root) and time.monotonic() < deadline:
                    if _is_past_the_lock(process):
                        break
                    time.sleep(0.001)
